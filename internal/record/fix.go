package record

import "slices"

// FirstFix is the fix for findings whose remedies were not merged, and so may conflict: the first remedy of an error or a
// warning, and all that those ask of the administrator.
func FirstFix(findings []Finding) Fix {
	fix := Fix{Admin: []string{}}
	for _, f := range findings {
		if f.Severity == Info {
			continue
		}
		if fix.User == nil {
			fix.User = f.Remedy
		}
		if f.Admin != nil && !slices.Contains(fix.Admin, *f.Admin) {
			fix.Admin = append(fix.Admin, *f.Admin)
		}
	}
	return fix
}
