package replay

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/systole/systole/internal/charset"
)

// Credentials let a replay into a server. They print and marshal without their secrets.
type Credentials struct {
	Token    string `json:"-"`
	Username string `json:"username,omitempty"`
	Password string `json:"-"`
	// Org is the organization, which only InfluxDB 2 has. It may be left out if
	// the token sees just one.
	Org string `json:"org,omitempty"`
}

// Format prints c without its secrets, whatever the verb.
func (c Credentials) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "{Username:%q Org:%q}", c.Username, c.Org)
}

// CredentialsFromEnv reads INFLUX_TOKEN (or INFLUXDB3_AUTH_TOKEN),
// INFLUX_USERNAME, INFLUX_PASSWORD and INFLUX_ORG.
func CredentialsFromEnv() Credentials { return credentialsFrom(os.Getenv) }

func credentialsFrom(get func(name string) string) Credentials {
	return Credentials{
		Token:    strings.TrimSpace(cmp.Or(get("INFLUX_TOKEN"), get("INFLUXDB3_AUTH_TOKEN"))),
		Username: get("INFLUX_USERNAME"),
		Password: get("INFLUX_PASSWORD"),
		Org:      get("INFLUX_ORG"),
	}
}

const maxCredentialsBytes = 1 << 20

// ReadCredentials reads a file that holds a token alone, or lines that set the
// variables of [CredentialsFromEnv], such as INFLUX_TOKEN=abc.
func ReadCredentials(path string) (Credentials, error) {
	f, err := os.Open(path)
	if err != nil {
		return Credentials{}, err
	}
	defer f.Close()
	// Windows shells save UTF-16, and Notepad may put a mark before UTF-8.
	decoded, err := charset.Decode(f)
	if err != nil {
		return Credentials{}, fmt.Errorf("%s: %w", path, err)
	}
	text, err := io.ReadAll(io.LimitReader(decoded, maxCredentialsBytes+1))
	if err != nil {
		return Credentials{}, err
	} else if len(text) > maxCredentialsBytes {
		return Credentials{}, fmt.Errorf("%s is too large to be credentials", path)
	}
	return parseCredentials(path, string(text))
}

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(?:"(.*?)"|'(.*?)'|(.*?))(?:\s+#.*)?$`)
	bareToken  = regexp.MustCompile(`^[^\s=]+=*$`)
)

// parseCredentials never quotes the text in an error.
func parseCredentials(path, text string) (Credentials, error) {
	set, number := map[string]string{}, 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#':
		case line == strings.TrimSpace(text) && bareToken.MatchString(line) && !strings.HasPrefix(line, "INFLUX"):
			return Credentials{Token: line}, nil
		default:
			m := assignment.FindStringSubmatch(line)
			if m == nil {
				return Credentials{}, fmt.Errorf("%s:%d: want a line such as INFLUX_TOKEN=…", path, number)
			}
			set[m[1]] = m[2] + m[3] + m[4]
		}
	}
	c := credentialsFrom(func(name string) string { return set[name] })
	if c.Token == "" && c.Username == "" {
		return Credentials{}, fmt.Errorf("%s sets neither INFLUX_TOKEN nor INFLUX_USERNAME", path)
	}
	return c, nil
}
