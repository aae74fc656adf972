package fleet

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/store/index"
)

// csvColumns returns a column for each of some keys of a row's JSON, so that the two cannot differ.
func csvColumns[T any](keys string) (columns []column[T]) {
	fields := reflect.VisibleFields(reflect.TypeFor[T]())
	for key := range strings.FieldsSeq(keys) {
		field := fields[slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("json") == key })].Index
		columns = append(columns, text(key, func(row *T) string { return csvCell(reflect.ValueOf(row).Elem().FieldByIndex(field)) }))
	}
	return columns
}

// csvCell is empty for null, and has spaces between the values of a list.
func csvCell(v reflect.Value) string {
	if v = reflect.Indirect(v); !v.IsValid() {
		return ""
	}
	switch value := v.Interface().(type) {
	case time.Time:
		return value.UTC().Format(time.RFC3339)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case index.Cause:
		return value.ID
	case []record.Library:
		return strings.Join((&index.Entry{Libraries: value}).Builds(), "; ")
	case []string:
		return strings.Join(value, " ")
	case []record.Caveat:
		return strings.Trim(fmt.Sprint(value), "[]")
	default:
		return fmt.Sprint(value)
	}
}
