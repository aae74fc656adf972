package public

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

const marker = "Patient/0042"

// plant fills every text below v with the marker, but for the fields that skip names. It returns the fields that it met.
func plant(v reflect.Value, skip func(field string) bool, met map[string]bool) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(marker)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(v.Elem(), skip, met)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plant(v.Index(0), skip, met)
	case reflect.Struct:
		for field, value := range v.Fields() {
			name := v.Type().Name() + "." + field.Name
			if met[name] = true; field.IsExported() && !skip(name) {
				plant(value, skip, met)
			}
		}
	default:
	}
}

func encoded(t *testing.T, r *record.Record) string {
	t.Helper()
	var text bytes.Buffer
	if err := record.Encode(&text, r); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestOnlyDeclaredTextIsPublic(t *testing.T) {
	var r record.Record
	met := map[string]bool{}
	plant(reflect.ValueOf(&r).Elem(), func(field string) bool {
		return rules[field] != nil && reflect.ValueOf(rules[field]).Pointer() == reflect.ValueOf(whole).Pointer()
	}, met)
	before := encoded(t, &r)
	if got := encoded(t, Record(&r)); strings.Contains(got, marker) {
		t.Errorf("the public record is %s", got)
	}
	if encoded(t, &r) != before {
		t.Error("the owner's record has changed")
	}
	for field := range rules {
		if !met[field] {
			t.Errorf("the record has no %s", field)
		}
	}
}

func TestANewKeyIsPrivate(t *testing.T) {
	type later struct {
		Text    string
		Pointer *string
		List    []string
		Map     map[string]int
		Bytes   []byte
		Any     any
		Array   [1]string
		Hidden  struct{ text string }
		Share   *float64
		Path    record.Path
	}
	v := later{"a", new("a"), []string{"a"}, map[string]int{"a": 1}, []byte("a"), "a", [1]string{"a"}, struct{ text string }{"a"}, new(0.5), "tcp"}
	if got, want := withoutText(&job{}, v), (later{Share: v.Share, Path: "tcp"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTheVerdictComponentsBytesAndFindingsStayPublic(t *testing.T) {
	paths, _ := filepath.Glob("../../../testdata/formats/v1-0.2.0/store/clusters/lab/days/*/jobs/0/1-*.json")
	data, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	r, err := record.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	p := Record(&r)
	visible := func(r *record.Record) []any {
		return []any{r.Job, r.Verdict.Path, r.Verdict.AllClear, r.Traffic, r.Nodes, r.Launches[0].MPI, r.Launches[0].Ranks, r.Findings[0].ID, r.Findings[0].Hosts}
	}
	if diff := cmp.Diff(visible(&r), visible(p)); diff != "" {
		t.Error(diff)
	}
	if got := encoded(t, p); strings.Contains(got, "genome") || strings.Contains(got, "/etc/") || p.Findings[0].Summary == "" {
		t.Errorf("the public record is %s", got)
	}
}
