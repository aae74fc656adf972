package advice

import (
	"os"
	"regexp"
	"testing"

	"jobwire/internal/evidence"
)

func TestEveryGapIsWorded(t *testing.T) {
	source, err := os.ReadFile("../evidence/gaps.go")
	ids := regexp.MustCompile(`Gap = "(.*?)"`).FindAllStringSubmatch(string(source), -1)
	if err != nil || len(ids) == 0 {
		t.Fatal("no gaps were found: ", err)
	}
	for _, id := range ids {
		if Gap(evidence.Gap(id[1])) == id[1] {
			t.Errorf("%s has no wording", id[1])
		}
	}
}

func TestGapsOfEarlierReleasesReadAsTheyDid(t *testing.T) {
	const small, killed = "jobs below min_nodes get no counters from the prolog", "its relay was killed before the rank ended"
	for stored, want := range map[string]string{small: small, killed: killed, "file-large": "a capture file was larger than 1 MiB"} {
		var gap evidence.Gap
		if err := gap.UnmarshalText([]byte(stored)); err != nil || Gap(gap) != want || gap.Hides() != (stored != small) {
			t.Errorf("%q is read as %q and worded as %q (%v)", stored, gap, Gap(gap), err)
		}
	}
}
