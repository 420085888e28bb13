package influx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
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
		return c.query(ctx, http.MethodPost, c.queried, statement)
	}
	return c.query(ctx, http.MethodGet, c.queried, statement)
}

// A Period is the times from First through Last, in nanoseconds.
type Period struct{ First, Last int64 }

// Always holds every time that InfluxDB stores.
var Always = Period{-(math.MaxInt64 - 1), math.MaxInt64 - 1}

// String returns the condition that a point is in p.
func (p Period) String() string {
	if p.First == p.Last {
		return fmt.Sprintf("time = %d", p.First)
	}
	return fmt.Sprintf("time >= %d AND time <= %d", p.First, p.Last)
}

// QueryDuring is Query for the points of a period, and a statement that ends in
// its WHERE clause. If the server finds the period too wide, it asks about halves.
func (c *Client) QueryDuring(ctx context.Context, statement string, whole Period) ([]Table, error) {
	const maxSplits = 1000
	var found []Table
	splits := 0
	for todo := []Period{whole}; len(todo) > 0; {
		p := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		bounded := statement
		if p != Always {
			bounded += " AND " + p.String()
		}
		tables, err := c.Query(ctx, bounded)
		if TooWide(err) && p.First < p.Last && splits < maxSplits {
			splits++
			middle := p.First + int64(uint64(p.Last-p.First)/2)
			todo = append(todo, Period{middle + 1, p.Last}, Period{p.First, middle})
		} else if err != nil {
			return nil, err
		}
		found = append(found, tables...)
	}
	return found, nil
}

// TableNames lists the measurements of the client's database, as far as the
// server tells. With everywhere set it also counts those of its other databases.
func (c *Client) TableNames(ctx context.Context, everywhere bool) (own []string, others int) {
	own = c.names(ctx, c.queried, "SHOW MEASUREMENTS")
	if !everywhere {
		return own, 0
	}
	for _, name := range c.names(ctx, mapping{}, "SHOW DATABASES") {
		if name != c.config.Database && name != "_internal" {
			others += len(c.names(ctx, mapping{Database: name}, "SHOW MEASUREMENTS"))
		}
	}
	return own, others
}

func (c *Client) names(ctx context.Context, in mapping, statement string) (names []string) {
	tables, _ := c.query(ctx, http.MethodGet, in, statement)
	for row := range Rows(tables) {
		names = append(names, row["name"])
	}
	return names
}

func (c *Client) query(ctx context.Context, method string, in mapping, statement string) ([]Table, error) {
	// In chunks, a result is never cut short by the server's limit on rows.
	params := url.Values{"epoch": {"ns"}, "chunked": {"true"}}
	if in.Database != "" {
		params.Set("db", in.Database)
	}
	if in.Policy != "" {
		params.Set("rp", in.Policy)
	}
	req := request{method: method, path: "query", params: params, timeout: queryPatience * c.config.Timeout}
	if method == http.MethodGet {
		params.Set("q", statement)
	} else {
		req.contentType = "application/x-www-form-urlencoded"
		req.body = []byte(url.Values{"q": {statement}}.Encode())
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
