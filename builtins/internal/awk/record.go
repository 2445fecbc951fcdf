package awk

// A record is $0 with its fields. It is split only as far as the program looks,
// and joined again only when $0 is wanted.
type record struct {
	whole   value
	fields  []value
	how     *splitter // as FS stood when the record was set
	rest    cursor
	changed bool // whole is out of date
}

func (in *interp) setRecord(v value, text string) {
	r := &in.record
	r.whole, r.fields, r.how, r.rest, r.changed = v, r.fields[:0], in.splitter, newCursor(text), false
}

func (in *interp) wholeRecord() value {
	if in.record.changed {
		in.joinFields()
	}
	return in.record.whole
}

func (in *interp) joinFields() {
	start := len(in.scratch)
	for i, field := range in.record.fields {
		if i > 0 {
			in.scratch = append(in.scratch, in.outputSeparator...)
		}
		in.scratch = in.appendValue(in.scratch, field, in.conversionFormat)
	}
	in.record.whole, in.record.changed = stringValue(in.takeScratch(start)), false
}

// splitUpTo makes the first n fields ready, or as many as there are.
func (in *interp) splitUpTo(n int) {
	r := &in.record
	for len(r.fields) < n {
		field, found := in.nextField(r.how, &r.rest)
		if !found {
			return
		}
		r.fields = append(r.fields, inputValue(field))
	}
}

func (in *interp) fieldCount() int {
	in.splitUpTo(anyNumber)
	return len(in.record.fields)
}

func (in *interp) field(i int) value {
	if i <= 0 {
		in.checkFieldIndex(i)
		return in.wholeRecord()
	}
	if i > len(in.record.fields) {
		in.splitUpTo(i)
		if i > len(in.record.fields) {
			return stringValue("")
		}
	}
	return in.record.fields[i-1]
}

func (in *interp) checkFieldIndex(i int) {
	if i < 0 {
		in.fatalf("attempt to access field %d", i)
	}
}

func (in *interp) setField(i int, v value) {
	in.checkFieldIndex(i)
	if i == 0 {
		in.setRecord(v, in.toText(v))
		return
	}
	in.setFieldCount(max(i, in.fieldCount()))
	in.record.fields[i-1] = v
}

func (in *interp) setFieldCount(n int) {
	if n < 0 {
		in.fatalf("NF set to negative value")
	}
	r := &in.record
	for range n - in.fieldCount() {
		r.fields = append(r.fields, stringValue(""))
	}
	r.fields, r.rest, r.changed = r.fields[:n], newCursor(""), true
}
