package trace

import (
	"encoding/json"
	"fmt"
	"math"
)

// A list in JSON can take far more memory than bytes, so its entries are counted
// before it is decoded.
const (
	maxRunCommas   = 1 << 16
	minSeriesBytes = 32 // no definition is shorter
)

// runRecord is the payload of the first chunk.
type runRecord struct {
	Run    Run    `json:"run"`
	Filter Filter `json:"filter,omitzero"`
}

func parseRun(payload []byte) (rec runRecord, err error) {
	if len(payload) > maxPayload || countCommas(payload, math.MaxInt) > maxRunCommas {
		return rec, fmt.Errorf("it has more than %d bytes or %d entries", maxPayload, maxRunCommas)
	}
	err = json.Unmarshal(payload, &rec)
	return rec, err
}

// seriesRecord defines consecutive series.
type seriesRecord struct {
	First  int      `json:"first"`
	Series []Series `json:"series"`
}

// decodeSeries adds a chunk's definitions, which may repeat but not contradict earlier ones.
func decodeSeries(defined map[int]Series, payload []byte) bool {
	var rec seriesRecord
	if hasTooManySeries(payload) || json.Unmarshal(payload, &rec) != nil || rec.First < 0 || rec.First > maxSeries-len(rec.Series) {
		return false
	}
	for i, s := range rec.Series {
		if old, ok := defined[rec.First+i]; s.validate() != nil || ok && old != s {
			return false
		}
		defined[rec.First+i] = s
	}
	return true
}

// unknownName returns the first kind or number type in a chunk of definitions
// that this version does not know, if there is one.
func unknownName(payload []byte) (unknownError, bool) {
	var rec struct {
		Series []struct{ Kind, Type string }
	}
	if hasTooManySeries(payload) || json.Unmarshal(payload, &rec) != nil {
		return "", false
	}
	for _, s := range rec.Series {
		if s.Kind != "" && new(Kind).UnmarshalText([]byte(s.Kind)) != nil {
			return unknownError(fmt.Sprintf("events of the kind %.40q", s.Kind)), true
		}
		if s.Type != "" && new(Type).UnmarshalText([]byte(s.Type)) != nil {
			return unknownError(fmt.Sprintf("values of the type %.40q", s.Type)), true
		}
	}
	return "", false
}

func hasTooManySeries(payload []byte) bool {
	return countCommas(payload, 2) > 1+len(payload)/minSeriesBytes
}

// countCommas counts the separators of a JSON text that lie within at most
// maxDepth arrays and objects.
func countCommas(text []byte, maxDepth int) (commas int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth <= maxDepth:
			commas++
		}
	}
	return commas
}
