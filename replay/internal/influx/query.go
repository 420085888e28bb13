package influx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
)

const (
	// queryPatience is how many time-outs a query may take: a count reads a whole run.
	queryPatience = 20
	maxURLQuery   = 2000
)

var (
	stringEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)
	nameEscapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
)

// QuoteString spells text as an InfluxQL string.
func QuoteString(text string) string { return "'" + stringEscapes.Replace(text) + "'" }

// QuoteName spells text as an InfluxQL identifier.
func QuoteName(text string) string { return `"` + nameEscapes.Replace(text) + `"` }

// A Table is some of the rows that a query found in one measurement.
type Table struct {
	Name    string
	Columns []string
	Values  [][]Cell
}

// A Cell is a string, or a number or a boolean as JSON spells it. Null is empty.
type Cell string

// UnmarshalJSON reads any JSON scalar.
func (c *Cell) UnmarshalJSON(text []byte) error {
	if text[0] == '"' || text[0] == 'n' {
		return json.Unmarshal(text, (*string)(c))
	}
	*c = Cell(text)
	return nil
}

// Rows yields each row of some tables, as its cells that are not empty, by column.
func Rows(tables []Table) iter.Seq[map[string]string] {
	return func(yield func(map[string]string) bool) {
		for _, t := range tables {
			for _, cells := range t.Values {
				row := map[string]string{}
				for i, cell := range cells[:min(len(cells), len(t.Columns))] {
					if cell != "" {
						row[t.Columns[i]] = string(cell)
					}
				}
				if !yield(row) {
					return
				}
			}
		}
	}
}

// Query runs one InfluxQL statement that only reads, which every version
// takes at /query. Times come back as nanoseconds.
func (c *Client) Query(ctx context.Context, statement string) ([]Table, error) {
	if len(url.QueryEscape(statement)) > maxURLQuery {
		return c.query(ctx, http.MethodPost, statement)
	}
	return c.query(ctx, http.MethodGet, statement)
}

func (c *Client) query(ctx context.Context, method, statement string) ([]Table, error) {
	// In chunks, a result is never cut short by the server's limit on rows.
	params := url.Values{"db": {c.config.Database}, "epoch": {"ns"}, "chunked": {"true"}}
	req := request{method: method, path: "query", params: params, timeout: queryPatience * c.config.Timeout}
	if method == http.MethodGet {
		params.Set("q", statement)
	} else {
		req.contentType, req.body = "application/x-www-form-urlencoded", []byte(url.Values{"q": {statement}}.Encode())
	}
	reply, err := c.do(ctx, req)
	if err != nil {
		return nil, err
	}
	tables, failure := parseResults(reply.body)
	if failure != "" {
		return nil, &StatusError{http.StatusOK, c.quote(failure)}
	}
	return tables, nil
}

// parseResults reads the chunks of a result, or says why the query failed.
func parseResults(body []byte) (tables []Table, failure string) {
	for in := json.NewDecoder(bytes.NewReader(body)); ; {
		var chunk struct {
			Error   string
			Results []struct {
				Error  string
				Series []Table
			}
		}
		if err := in.Decode(&chunk); errors.Is(err, io.EOF) {
			return tables, ""
		} else if err != nil {
			return nil, "not the result of a query: " + string(body[:min(len(body), maxErrorBytes)])
		} else if chunk.Error != "" {
			return nil, chunk.Error
		}
		for _, result := range chunk.Results {
			if result.Error != "" {
				return nil, result.Error
			}
			tables = append(tables, result.Series...)
		}
	}
}
