package store_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/storetest"
)

var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func newRecord(id string, rawID uint32, attempt int, end time.Time) *record.Record {
	return &record.Record{
		Schema: record.Version, Final: true, Verdict: record.Verdict{Path: record.PathTCP},
		Job: &record.Job{Cluster: "lab", ID: id, RawID: rawID, Attempt: attempt, UID: new(uint32(1000)), End: &end},
	}
}

// find returns what a query finds as "ID/RAWID/ATTEMPT ...", or the error.
func find(s *store.Store, q store.Query) string {
	refs, err := s.Find(q)
	if err != nil {
		return err.Error()
	}
	var found []string
	for _, ref := range refs {
		r, err := s.Read(ref)
		if err != nil {
			return err.Error()
		}
		found = append(found, fmt.Sprintf("%s/%d/%d", r.Job.ID, r.Job.RawID, r.Job.Attempt))
	}
	return strings.Join(found, " ")
}

func TestFind(t *testing.T) {
	s, _ := storetest.New(t)
	for i, job := range []struct {
		id      string
		rawID   uint32
		attempt int
	}{
		{"4", 4, 0}, {"4", 4, 1}, {"44", 44, 0},
		{"42", 42, 0}, {"42_10", 5000, 0}, {"42_7", 49, 0}, {"42_11", 42, 0}, {"42_7", 49, 1}, // an array after a wrap
		{"60+1", 61, 0}, {"60+0", 60, 0},
		{"70_1", 71, 0}, {"70_2", 70, 0}, {"70", 70, 0}, // a plain job after a wrap
		{"80", 80, 3}, {"80", 80, 0},
	} {
		storetest.Put(t, s, newRecord(job.id, job.rawID, job.attempt, noon.Add(time.Duration(i)*time.Hour)))
	}
	for id, want := range map[string]string{
		"4": "4/4/1", "4.batch": "4/4/1", "44": "44/44/0", "80": "80/80/0",
		"42": "42_7/49/1 42_10/5000/0 42_11/42/0", "42_[1-11]": "42_7/49/1 42_10/5000/0 42_11/42/0",
		"42_7": "42_7/49/1", "42_10.0": "42_10/5000/0", "5000": "42_10/5000/0",
		"60": "60+0/60/0 60+1/61/0", "60+1": "60+1/61/0", "61": "60+1/61/0",
		"70": "70/70/0", "70_1": "70_1/71/0",
	} {
		if got := find(s, store.Query{ID: id}); got != want {
			t.Errorf("%s: got %s, want %s", id, got, want)
		}
	}
	for want, q := range map[string]store.Query{
		"4/4/0": {ID: "4", Attempt: new(0)},
		"no record of attempt 2 of job 4: its newest is 1": {ID: "4", Attempt: new(2)},
		"no record of job 42_1: it may be pending":         {ID: "42_1"},
		`no cluster "../lab", only lab`:                    {ID: "4", Cluster: "../lab"},
		"not a job id":                                     {ID: "four"},
	} {
		if got := find(s, q); !strings.Contains(got, want) {
			t.Errorf("%+v: got %s, want %s", q, got, want)
		}
	}
}

func TestFindAfterAWrap(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []string // ID/RAWID/ATTEMPT, in the order of their ends
		want          string
	}{
		"a shorter array":           {[]string{"42_1/43/0", "42_2/44/0", "42_3/42/0"}, []string{"42_1/42/0"}, "42_1/42/0"},
		"other tasks":               {[]string{"42_1/43/0", "42_2/42/0"}, []string{"42_7/50/0", "42_8/42/0"}, "42_7/50/0 42_8/42/0"},
		"one that still runs":       {[]string{"42_1/43/0", "42_2/44/0", "42_3/42/0"}, []string{"42_9/51/0", "42_1/43/0"}, "42_1/43/0 42_9/51/0"},
		"a heterogeneous job":       {[]string{"42_1/43/0", "42_2/42/0"}, []string{"42+1/43/0", "42+0/42/0"}, "42+0/42/0 42+1/43/0"},
		"another array's task":      {[]string{"42_1/43/0", "42_2/42/0"}, []string{"67043000_5/42/0"}, "67043000_5/42/0"},
		"raw ids that go round":     {[]string{"42_1/67043327/0"}, []string{"42_2/1/0", "42_3/42/0"}, "42_1/67043327/0 42_2/1/0 42_3/42/0"},
		"a requeue is no new array": {[]string{"42_1/43/0", "42_2/42/0"}, []string{"42_1/43/1"}, "42_1/43/1 42_2/42/0"},
	} {
		s, _ := storetest.New(t)
		for days, jobs := range [][]string{c.before, c.after} {
			for i, job := range jobs {
				r := newRecord("", 0, 0, noon.AddDate(0, 0, days).Add(time.Duration(i)*time.Minute))
				_, err := fmt.Sscan(strings.ReplaceAll(job, "/", " "), &r.Job.ID, &r.Job.RawID, &r.Job.Attempt)
				check(t, err)
				storetest.Put(t, s, r)
			}
		}
		if got := find(s, store.Query{ID: "42"}); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestFindAmongClusters(t *testing.T) {
	s, _ := storetest.New(t)
	if _, err := s.Find(store.Query{ID: "1"}); !errors.Is(err, store.ErrNoRecord) {
		t.Errorf("in an empty store: %v", err)
	}
	storetest.Put(t, s, newRecord("1", 1, 0, noon))
	for _, id := range []uint32{1, 2} {
		r := newRecord(fmt.Sprint(id), id, 5, noon)
		r.Job.Cluster = "other"
		storetest.Put(t, s, r)
	}
	for want, q := range map[string]store.Query{
		"choose one with -M": {ID: "1"}, "1/1/0": {ID: "1", Cluster: "lab"}, "2/2/5": {ID: "2"},
	} {
		if got := find(s, q); !strings.Contains(got, want) {
			t.Errorf("%+v: got %s, want %s", q, got, want)
		}
	}
}

func TestADamagedRecordIsNamed(t *testing.T) {
	s, _ := storetest.New(t)
	path, _ := s.Paths(storetest.Put(t, s, newRecord("1", 1, 0, noon)), 1000)
	check(t, os.Truncate(path, 20))
	if got := find(s, store.Query{ID: "1"}); !strings.Contains(got, path+": damaged record") || !strings.Contains(got, "annotate 1") {
		t.Error(got)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARecordPastTheLimitIsNotRead(t *testing.T) {
	s, _ := storetest.New(t)
	path, _ := s.Paths(storetest.Put(t, s, newRecord("1", 1, 0, noon)), 1000)
	check(t, os.Truncate(path, record.MaxSize+1))
	if got := find(s, store.Query{ID: "1"}); !strings.Contains(got, "up to 512 MiB") || !strings.Contains(got, "annotate 1") {
		t.Error(got)
	}
}
