package annotator

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/store"
)

// Capture keeps only the values of harmless settings. The first release kept more, in archives that users can read.

// removeSecrets cleans a launch, and reports whether it had any.
func removeSecrets(l *evidence.Launch) (had bool) {
	clean := library.WithoutSecrets(l.Settings)
	had, l.Settings = !slices.Equal(clean, l.Settings), clean
	done := map[*evidence.Clue]bool{} // Ranks share their lists.
	cleanClues := func(clues []evidence.Clue) {
		if len(clues) == 0 || done[&clues[0]] {
			return
		}
		done[&clues[0]] = true
		for i, c := range clues {
			clues[i].Text = library.TextWithoutSecrets(c.Text)
			had = had || clues[i].Text != c.Text
		}
	}
	cleanClues(l.Clues)
	for i := range l.Ranks {
		cleanClues(l.Ranks[i].Facts.Clues)
	}
	return had
}

// reportWithoutSecrets changes nothing else, so that the keys of a later release stay.
func reportWithoutSecrets(w io.Writer, r io.Reader) error {
	edits := map[string]func([]byte) []byte{
		"settings": editJSON(library.WithoutSecrets), "text": editJSON(library.TextWithoutSecrets),
	}
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	from, to := jsontext.NewDecoder(r, lenient...), jsontext.NewEncoder(w, lenient...)
	for {
		token, err := from.ReadToken()
		if err == nil {
			err = to.WriteToken(token)
		}
		if err != nil || from.StackDepth() == 0 {
			return err
		}
		kind, members := from.StackIndex(from.StackDepth())
		if isKey := kind == '{' && members%2 == 1; isKey && edits[token.String()] != nil {
			edit := edits[token.String()]
			value, err := from.ReadValue()
			if err = cmp.Or(err, to.WriteValue(edit(value))); err != nil {
				return err
			}
		}
	}
}

// editJSON applies edit to the text of a value. One of another type is a later release's, under the same key.
func editJSON[T string | []record.Setting](edit func(T) T) func([]byte) []byte {
	return func(text []byte) []byte {
		var value T
		if json.Unmarshal(text, &value) == nil {
			text, _ = json.Marshal(edit(value))
		}
		return text
	}
}

// logsWithoutSecrets leaves logs as they are if they have none, or cannot be read.
func logsWithoutSecrets(w io.Writer, r io.Reader) error {
	packed, err := io.ReadAll(r)
	logs, _ := evidence.ReadLogs(bytes.NewReader(packed))
	had := false
	for i, log := range logs {
		logs[i].Text = library.TextWithoutSecrets(log.Text)
		had = had || logs[i].Text != log.Text
	}
	if had {
		return evidence.WriteLogs(w, logs)
	} else if !store.FromSystem(err) {
		_, err = w.Write(packed)
	}
	return err
}
