package trace

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// MarshalJSON writes the text of [Event.AppendJSON].
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil), nil }

// AppendJSON appends e as one JSON object, without the keys that do not apply to it.
// It allocates nothing, and escapes whatever a terminal would obey or hide.
//
//	{"tick":2,"kind":"compute","pe":[1,2],"point":[1,1,2],"re":"a","element":"A(1,1)","value":2}
//	{"tick":7,"kind":"arrival","resource":"disk","resource_kind":"queue","job":42,"parent":7}
func (e *Event) AppendJSON(b []byte) []byte {
	b = strconv.AppendUint(append(b, `{"tick":`...), e.Tick, 10)
	b = appendMember(b, `,"kind":"`, e.Kind.String())
	b = appendMember(b, `,"domain":"`, e.Domain)
	if e.Kind.HasValue() || e.PE.rank > 0 {
		b = e.PE.appendList(append(b, `,"pe":`...), '[', ",", ']')
	}
	if !e.Kind.HasValue() {
		b = appendMember(b, `,"resource":"`, e.Resource.Name)
		b = appendMember(b, `,"resource_kind":"`, e.Resource.Kind)
		if e.HasJob {
			b = strconv.AppendUint(append(b, `,"job":`...), e.Job, 10)
		}
		if e.HasParent {
			b = strconv.AppendUint(append(b, `,"parent":`...), e.Parent, 10)
		}
		return append(b, '}')
	}
	b = e.Point.appendList(append(b, `,"point":`...), '[', ",", ']')
	b = appendMember(b, `,"re":"`, e.Re)
	b = e.Element.appendMember(b, `,"element":"`)
	b = e.To.appendMember(b, `,"to":"`)
	return append(e.Value.appendJSON(append(b, `,"value":`...)), '}')
}

func (e *Element) appendMember(b []byte, opening string) []byte {
	if e.Name == "" {
		return b
	}
	return append(e.appendIndex(appendEscaped(append(b, opening...), e.Name)), '"')
}

// appendMember appends a key and its text, unless that is empty.
func appendMember(b []byte, opening, text string) []byte {
	if text == "" {
		return b
	}
	return append(appendEscaped(append(b, opening...), text), '"')
}

// appendEscaped appends text as the inside of a JSON string.
func appendEscaped(b []byte, text string) []byte {
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case ' ' <= r && r <= '~':
			b = append(b, byte(r))
		case strconv.IsPrint(r):
			b = utf8.AppendRune(b, r)
		default:
			const hex = "0123456789abcdef"
			for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				b = append(b, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
	}
	return b
}
