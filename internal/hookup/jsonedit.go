package hookup

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// document is a JSON file that can be added to and taken from, with every other byte kept.
type document struct {
	text
	root hujson.Value
	// unit is one level of its indentation.
	unit string
}

func readDocument(path string) (*document, error) {
	t, err := readText(path)
	if err != nil {
		return nil, err
	}
	return parseDocument(path, t)
}

func parseDocument(path string, t text) (_ *document, err error) {
	d, source := &document{text: t, unit: "  "}, t.body
	if blank(source) {
		source = "{}"
	}
	// The parser wants a last line's comment ended.
	if d.root, err = hujson.Parse([]byte(source + "\n")); err != nil {
		return nil, unreadable(path, errors.New(strings.TrimPrefix(err.Error(), "hujson: ")))
	}
	top, ok := d.root.Value.(*hujson.Object)
	if !ok {
		return nil, unreadable(path, errors.New("it is not a JSON object"))
	}
	if len(top.Members) > 0 {
		if _, line := lastLine(top.Members[0].Name.BeforeExtra); strings.TrimLeft(line, "\r\n") != "" {
			d.unit = strings.TrimLeft(line, "\r\n")
		}
	}
	return d, nil
}

func (d *document) packed() text {
	return text{strings.TrimSuffix(d.root.String(), "\n"), d.bom}
}

func (d *document) hasTrailingComma() bool {
	for v := range d.root.All() {
		if b := boxOf(v, 0); b.len() > 0 && b.value(b.len()-1).AfterExtra != nil {
			return true
		}
	}
	return false
}

// decode fills in what it can: a setting of an unexpected type spoils no other.
func decode[T any](v *hujson.Value) (value T) {
	if v != nil {
		plain := v.Clone()
		plain.Standardize()
		_ = json.Unmarshal(plain.Pack(), &value)
	}
	return value
}

// readSettings is the zero value for a file that is missing or broken.
func readSettings[T any](path string) (settings T) {
	if d, err := readDocument(path); err == nil {
		return decode[T](&d.root)
	}
	return settings
}

func blank[T ~string | ~[]byte](space T) bool { return strings.TrimSpace(string(space)) == "" }

// lastLine splits off the last line break, if only indentation follows it.
func lastLine(extra hujson.Extra) (head, line string) {
	at := bytes.LastIndexByte(extra, '\n')
	if at < 0 || !blank(extra[at:]) {
		return string(extra), ""
	}
	head = strings.TrimSuffix(string(extra[:at]), "\r")
	return head, string(extra[len(head):])
}

// box is an object or an array, at a depth in its document. The zero box is one that is not there.
type box struct {
	object *hujson.Object
	array  *hujson.Array
	depth  int
}

func boxOf(v *hujson.Value, depth int) box {
	object, _ := v.Value.(*hujson.Object)
	array, _ := v.Value.(*hujson.Array)
	return box{object, array, depth}
}

func (d *document) top() box { return boxOf(&d.root, 0) }

func (b box) len() int {
	switch {
	case b.object != nil:
		return len(b.object.Members)
	case b.array != nil:
		return len(b.array.Elements)
	}
	return 0
}

// index finds the last member of that name, which is the one that counts, or -1.
func (b box) index(name string) int {
	for i := b.len() - 1; b.object != nil && i >= 0; i-- {
		if b.object.Members[i].Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

func (b box) value(i int) *hujson.Value {
	if b.object != nil {
		return &b.object.Members[i].Value
	}
	return &b.array.Elements[i]
}

func (b box) at(i int) box {
	if i < 0 {
		return box{}
	}
	return boxOf(b.value(i), b.depth+1)
}

func (b box) member(name string) box { return b.at(b.index(name)) }

// before is the comments and white space before an item or, at len, before the closing bracket.
func (b box) before(i int) *hujson.Extra {
	switch {
	case b.object != nil && i < b.len():
		return &b.object.Members[i].Name.BeforeExtra
	case b.object != nil:
		return &b.object.AfterExtra
	case i < b.len():
		return &b.array.Elements[i].BeforeExtra
	}
	return &b.array.AfterExtra
}

// bare is true of a box with neither items nor comments.
func (b box) bare() bool {
	return (b.object != nil || b.array != nil) && b.len() == 0 && blank(*b.before(0))
}

func (d *document) indent(depth int) string { return d.newline() + strings.Repeat(d.unit, depth) }

// format lays JSON out for a place in the box.
func (d *document) format(b box, compact []byte) hujson.ValueTrimmed {
	var laid bytes.Buffer
	_ = json.Indent(&laid, compact, "", d.unit) // It is our own JSON.
	v, _ := hujson.Parse([]byte(strings.ReplaceAll(strings.TrimSpace(laid.String()), "\n", d.indent(b.depth+1))))
	return v.Value
}

// append adds an item on a line of its own. A comment after the last item stays with that item.
func (d *document) append(b box, name string, compact []byte) {
	n := b.len()
	head, closing := lastLine(*b.before(n))
	if b.bare() {
		head, closing = "", d.indent(b.depth)
	} else if closing == "" {
		head, closing = "", head
	}
	v := hujson.Value{Value: d.format(b, compact)}
	if n > 0 && b.value(n-1).AfterExtra != nil {
		v.AfterExtra = hujson.Extra{} // A trailing comma.
	}
	if b.object != nil {
		v.BeforeExtra = hujson.Extra(" ")
		b.object.Members = append(b.object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: v})
	} else {
		b.array.Elements = append(b.array.Elements, v)
	}
	*b.before(n), *b.before(n + 1) = hujson.Extra(head+d.indent(b.depth+1)), hujson.Extra(closing)
}

// remove undoes append, and keeps any comment before the item.
func (b box) remove(i int) {
	kept, line := lastLine(*b.before(i))
	next := string(*b.before(i + 1))
	if line == "" && blank(kept) {
		kept = ""
	} else if !blank(kept) && !strings.HasPrefix(strings.TrimLeft(next, "\r"), "\n") {
		kept += line
	}
	if last := i == b.len()-1; last && i > 0 {
		previous := &b.value(i - 1).AfterExtra
		if b.value(i).AfterExtra == nil {
			kept, *previous = string(*previous)+kept, nil
		} else if *previous == nil {
			*previous = hujson.Extra{}
		}
	}
	if b.object != nil {
		b.object.Members = slices.Delete(b.object.Members, i, i+1)
	} else {
		b.array.Elements = slices.Delete(b.array.Elements, i, i+1)
	}
	*b.before(i) = hujson.Extra(kept + next)
}
