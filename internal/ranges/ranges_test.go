package ranges

import (
	"math/rand/v2"
	"testing"
)

func TestSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var s Set
		members := map[int]bool{}
		for range random.IntN(80) {
			n := random.IntN(60)
			if s.Add(n) == members[n] {
				t.Fatalf("Add(%d) to %s is wrong about being new", n, s)
			}
			members[n] = true
		}
		again, err := Parse(s.String())
		if err != nil || again.String() != s.String() || again.Len() != len(members) {
			t.Fatalf("%s came back as %s, %v", s, again, err)
		}
		for n := range 61 {
			if again.Has(n) != members[n] {
				t.Fatalf("%s is wrong about %d", again, n)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{"": "", "3,1,2,8": "1-3,8", "5-9,0-6,10": "0-10", "0-2147483647": "0-2147483647"} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"a", "3-1", "-1", "1-", "99999999999"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
