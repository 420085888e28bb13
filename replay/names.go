package replay

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/systole/systole/trace"
)

// The measurements that are not named after an element.
const (
	eventTable     = "ev"
	jobTable       = "systole_job"
	runTable       = "systole_run"
	resourceTable  = "systole_resource"
	operationTable = "systole_operation"
	lossTable      = "systole_loss"
	intervalTable  = "systole_interval"
)

var ownTables = []string{eventTable, jobTable, runTable, resourceTable, operationTable, lossTable, intervalTable}

// The keys of tags and fields that events have.
const (
	keyDomain       = "domain"
	keyDup          = "dup"
	keyElement      = "elem"
	keyInt          = "int_value"
	keyInterval     = "interval"
	keyJob          = "job"
	keyKind         = "kind"
	keyLane         = "lane"
	keyNonFinite    = "nonfinite"
	keyParent       = "parent"
	keyPE           = "pe"
	keyPoint        = "lp"
	keyRe           = "re"
	keyResource     = "resource"
	keyResourceKind = "resource_kind"
	keyRun          = "run"
	keySchema       = "schema"
	keyServers      = "servers"
	keySub          = "sub"
	keyTick         = "tick"
	keyTo           = "to"
	keyUint         = "uint_value"
	keyValue        = "value"
)

// A place is a part of a line that can hold a name.
type place uint8

const (
	inMeasurement place = iota
	inTag
	inString
)

// maxTagBytes keeps the longest series key far below the server's 64 kB.
const maxTagBytes = 2 << 10

// Servers differ on what these backslashes escape.
var ambiguousEscape = regexp.MustCompile(`\\[\\, ="]`)

// escape returns a name as a place in a line holds it. It refuses what the
// encoder does, and what the encoder lets through but a server would lose or change.
func escape(name string, at place) (string, error) {
	switch {
	case strings.ContainsFunc(name, isControl):
		return "", errors.New("it has a control character")
	case at == inString:
	case strings.HasSuffix(name, `\`):
		return "", errors.New("it ends in a backslash")
	case ambiguousEscape.MatchString(name):
		return "", errors.New(`it has a backslash before a space or one of \ , = "`)
	case len(name) > maxTagBytes:
		return "", errors.New("it is too long")
	case at == inMeasurement && strings.HasPrefix(name, "#"):
		return "", errors.New("a line that starts with # is a comment; use --schema compact")
	}
	var enc lineprotocol.Encoder
	var before, after string
	switch at {
	case inMeasurement:
		enc.StartLine(name)
	case inTag:
		enc.StartLine("m")
		enc.AddTag("t", name)
		before = "m,t="
	case inString:
		value, ok := lineprotocol.StringValue(name)
		if !ok {
			return "", errors.New("it is not UTF-8")
		}
		enc.StartLine("m")
		enc.AddField("f", value)
		before, after = `m f="`, `"`
	}
	if err := enc.Err(); err != nil {
		return "", err
	}
	line := enc.Bytes()
	return string(line[len(before) : len(line)-len(after)]), nil
}

func isControl(r rune) bool { return r < ' ' || r == unicode.MaxASCII }

// escapeName is escape with an error that names what is refused.
func escapeName(what, name string, at place) (string, error) {
	text, err := escape(name, at)
	if err != nil {
		return "", refuse("line protocol cannot carry the %s %.80q: %w", what, name, err)
	}
	return text, nil
}

// measurementOf names an element's measurement. One that would be taken for a
// measurement of ours gets empty subscripts, with which it reads back the same.
func measurementOf(e trace.Element) string {
	name := e.String()
	if slices.Contains(ownTables, name) {
		return name + "()"
	}
	return name
}

var (
	defaultIndices = [trace.MaxRank]string{"i", "j", "k", "l", "m", "n", "o", "p"}
	plainIndex     = regexp.MustCompile(`^\pL[\pL\d_]*$`)
	takenKeys      = []string{
		"time", keyDomain, keyElement, keyInt, keyKind, keyNonFinite, keyPE, keyRe, keyRun, keyTick, keyTo, keyUint, keyValue,
	}
)

// indexKeys names the fields for a domain's lattice points: as its indices are
// named, unless one of those cannot be a field of its own.
func indexKeys(run *trace.Run, domain string, rank int) []string {
	for _, m := range run.Mappings {
		usable := m.Domain == domain && len(m.Indices) == rank
		for i, name := range m.Indices {
			plain := plainIndex.MatchString(name) && utf8.RuneCountInString(name) <= 64
			usable = usable && plain && !slices.Contains(takenKeys, name) && !slices.Contains(m.Indices[:i], name)
			usable = usable && (run.TickLength == 0 || name != keyLane && name != keySub)
		}
		if usable {
			return m.Indices
		}
	}
	return defaultIndices[:rank]
}
