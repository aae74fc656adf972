package slurm

import (
	"strings"
	"testing"
)

func TestParseJobID(t *testing.T) {
	for text, want := range map[string]JobID{
		"42":           {42, "", ""},
		"4294967295":   {4294967295, "", ""},
		"42_0":         {42, "_0", ""},
		"42_007":       {42, "_7", ""},
		"42+1":         {42, "+1", ""},
		"42.0":         {42, "", "0"},
		"42.0+1":       {42, "", "0"},
		"42_7.batch":   {42, "_7", "batch"},
		"42+0.extern":  {42, "+0", "extern"},
		"42_[3-9%2]":   {42, "", ""},
		"42_[1,3,5,7+": {42, "", ""},
		"123456.bat+":  {123456, "", "bat+"},
	} {
		if got, err := ParseJobID(text); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestParseJobIDRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"": "not a job id", "x42": "not a job id", "42_": "not a job id", "-1": "not a job id", "4294967296": "not a job id",
		"42.json": "not a job id", "../42": "not a job id", "42\n": "not a job id", "12345678_10+": "cut short",
	} {
		if _, err := ParseJobID(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
