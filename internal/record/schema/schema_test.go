package schema

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/record"
)

func validate(t *testing.T, text []byte) (value any, err error) {
	t.Helper()
	s, err := Record()
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil || json.Unmarshal(text, &value) != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value, resolved.Validate(value)
}

// holds reports whether all of was is in is.
func holds(is, was any) bool {
	same := true
	switch was := was.(type) {
	case map[string]any:
		object, _ := is.(map[string]any)
		for key, value := range was {
			_, ok := object[key]
			same = same && ok && holds(object[key], value)
		}
	case []any:
		list, ok := is.([]any)
		same = ok && len(list) == len(was)
		for i := range was {
			same = same && holds(list[i], was[i])
		}
	default:
		same = is == was
	}
	return same
}

func TestRecordsOfTheFirstRelease(t *testing.T) {
	paths, _ := filepath.Glob("../../../testdata/formats/v1/store/clusters/*/days/*/jobs/*/*.json")
	if len(paths) == 0 {
		t.Fatal("no records")
	}
	for _, path := range paths {
		stored, _ := os.ReadFile(path)
		was, err := validate(t, stored)
		if err != nil {
			t.Errorf("%s as stored: %v", path, err)
		}
		r, err := record.Read(bytes.NewReader(stored))
		var shown bytes.Buffer
		if err != nil || record.Encode(&shown, &r) != nil {
			t.Fatal(err)
		}
		is, err := validate(t, shown.Bytes())
		if text := shown.String(); err != nil || !holds(is, was) || strings.Contains(text, `:""`) || strings.Contains(text, `"caveats":null`) {
			t.Errorf("%s as shown: %v\n%s", path, err, text)
		}
		if _, err := validate(t, bytes.Replace(stored, []byte(`"witnesses"`), []byte(`"other"`), 1)); err == nil {
			t.Errorf("%s is valid without verdict.witnesses", path)
		}
	}
}
