package evidence

import (
	"os"
	"testing"

	"github.com/goccy/go-json"
	"github.com/google/go-cmp/cmp"
)

func TestReportOfVersion2OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("../../testdata/formats/v2/node-report.json")
	if err != nil {
		t.Fatal(err)
	}
	r, err := Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	again, _ := Encode(r)
	var want, got any
	_, _ = json.Unmarshal(stored, &want), json.Unmarshal(again, &got)
	if diff := cmp.Diff(want, got); diff != "" || r.Launches[0].Ranks[0].Facts.PML != "ob1" {
		t.Errorf("(-stored +read):\n%s", diff)
	}
}
