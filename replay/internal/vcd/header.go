package vcd

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

const (
	maxName = 1 << 12 // with its scopes
	// maxText is how much is kept of a comment or any other declaration.
	maxText = 2 * maxName
)

// A Header is what a file declares.
type Header struct {
	Version string
	// Timescale is the unit of the file's times, or 0 if it names none.
	Timescale trace.Femtoseconds
	Vars      []Var
}

// A Var is a declared variable. Several may be aliases of one signal.
type Var struct {
	// Name has its scopes, as in tb.row[0].c, but no range and no escapes.
	Name string
	Type string // such as wire, reg or real
	// Left and Right number the most and the least significant bit.
	Left, Right int
	code        int32 // its place in Reader.watched
}

// Width returns the number of bits.
func (v *Var) Width() int { return max(v.Left-v.Right, v.Right-v.Left) + 1 }

// IsReal reports whether v holds a floating-point number, and not bits.
func (v *Var) IsReal() bool { return strings.Contains(v.Type, "real") }

var firstKeywords = []string{"$date", "$version", "$timescale", "$comment", "$scope", "$var"}

// Begins reports whether head is the start of a VCD file.
func Begins(head []byte) bool {
	for word := range bytes.FieldsSeq(head) {
		return slices.Contains(firstKeywords, string(word))
	}
	return false
}

func (r *Reader) readHeader() error {
	scopes := []string{""} // the prefix of names at each depth
	for {
		keyword := string(r.words.next())
		if keyword != "" && (keyword[0] != '$' || keyword == "$end") {
			return r.errorf("found %s where a declaration of a VCD file, such as $scope or $var, is expected", sheet.Quote(keyword))
		}
		body, whole := r.readBody(keyword)
		if !whole {
			return cmp.Or(r.words.failure(), r.errorf("the file ends before $enddefinitions, so it has no values"))
		}
		var err error
		prefix := scopes[len(scopes)-1]
		switch text := strings.Join(body, " "); keyword {
		case "$enddefinitions":
			return nil
		case "$version":
			r.Version = text
		case "$timescale":
			r.Timescale, err = trace.ParseFemtoseconds(strings.ToLower(text))
		case "$scope":
			if len(body) > 1 { // Verilator may leave the outermost without a name
				prefix += unescape(body[1:]) + "."
			}
			scopes = append(scopes, prefix)
		case "$upscope":
			scopes = scopes[:max(len(scopes)-1, 1)]
		case "$var":
			if err := r.declare(prefix, body); err != nil {
				return err
			}
		}
		if err != nil {
			return r.errorf("%s: %w", keyword, err)
		}
		if len(prefix) > maxName || len(scopes) > maxName {
			return r.errorf("the scopes are nested too deeply: a name may have %d bytes", maxName)
		}
	}
}

// readBody returns the words up to $end, and whether that came.
func (r *Reader) readBody(keyword string) (body []string, whole bool) {
	for size := 0; ; {
		word := r.words.next()
		if word == nil {
			return body, false
		}
		isCode := keyword == "$var" && len(body) == 2 // which may be any word
		if string(word) == "$end" && !isCode {
			return body, true
		}
		size += len(word)
		if size <= maxText {
			body = append(body, string(word))
		}
	}
}

var bitRange = regexp.MustCompile(`\[(-?\d{1,9}):(-?\d{1,9})\]$`)

func (r *Reader) declare(prefix string, body []string) error {
	if len(body) < 4 {
		return r.errorf("$var needs a type, a width, a code and a name of at most %d bytes", maxName)
	}
	width, err := strconv.Atoi(body[1])
	if err != nil || width < 0 || width > maxWord {
		return r.errorf("the width %s is not a number up to %d", sheet.Quote(body[1]), maxWord)
	}
	v := Var{Name: prefix + unescape(body[3:]), Type: body[0], Left: max(width, 1) - 1, code: r.codes.add(body[2])}
	isEscaped := len(body) == 4 && body[3][0] == '\\' // and so its brackets are only letters
	if at := strings.LastIndexByte(v.Name, '['); at > len(prefix) && !isEscaped {
		if ends := bitRange.FindStringSubmatch(v.Name[at:]); ends != nil {
			v.Name = v.Name[:at]
			ranged := v
			ranged.Left, _ = strconv.Atoi(ends[1])
			ranged.Right, _ = strconv.Atoi(ends[2])
			if ranged.Width() == width {
				v = ranged
			}
		}
	}
	r.Vars = append(r.Vars, v)
	return nil
}

// unescape joins the words of a name, such as `\mem[3] [7:0]`.
func unescape(words []string) string { return strings.TrimPrefix(strings.Join(words, ""), `\`) }

// A codeTable numbers the short codes by which changes name their variables.
type codeTable struct {
	short []int32 // by shortIndex, one more than the number
	long  map[string]int32
	count int32
}

// shortIndex gives each code of up to three printable bytes a place of its own, and others -1.
func shortIndex[T string | []byte](code T) int {
	const base = '~' - ' ' + 1
	if len(code) > 3 {
		return -1
	}
	index := 0
	for i := len(code) - 1; i >= 0; i-- {
		if code[i] > '~' {
			return -1
		}
		index = index*base + int(code[i]-' ')
	}
	return index
}

func (t *codeTable) add(code string) int32 {
	if n := t.find([]byte(code)); n >= 0 {
		return n
	}
	t.count++
	if index := shortIndex(code); index >= 0 {
		t.short = append(t.short, make([]int32, max(index+1-len(t.short), 0))...)
		t.short[index] = t.count
	} else {
		t.long[code] = t.count
	}
	return t.count - 1
}

// find returns the number of a code, or -1.
func (t *codeTable) find(code []byte) int32 {
	if index := shortIndex(code); uint(index) < uint(len(t.short)) {
		return t.short[index] - 1
	}
	return t.long[string(code)] - 1
}
