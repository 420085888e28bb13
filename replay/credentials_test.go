package replay

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var credentialFiles = map[string]Credentials{
	"abc==\n":                        {Token: "abc=="},
	"\ufeff abc\r\n":                 {Token: "abc"},
	"\xff\xfea\x00b\x00\r\x00\n\x00": {Token: "ab"},
	"INFLUXDB3_AUTH_TOKEN=apiv3_x":   {Token: "apiv3_x"},
	"# lab\r\nexport INFLUX_TOKEN=\"abc==\" # mine\r\n\r\nINFLUX_ORG = my lab\r\nINFLUX_HOST=x\r\n": {Token: "abc==", Org: "my lab"},
	"INFLUX_USERNAME=me\nINFLUX_PASSWORD='a #b\"'\n":                                                {Username: "me", Password: `a #b"`},
	"INFLUX_USERNAME=me\nINFLUX_PASSWORD=a#b=c\n":                                                   {Username: "me", Password: "a#b=c"},
}

func TestReadCredentials(t *testing.T) {
	path := filepath.Join(t.TempDir(), "auth")
	read := func(text string) (Credentials, error) {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return ReadCredentials(path)
	}
	for text, want := range credentialFiles {
		if got, err := read(text); err != nil || got != want {
			t.Errorf("%q: got the token %q, the password %q, %v and %v", text, got.Token, got.Password, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                         "auth sets neither",
		"INFLUX_TOKEN=":            "auth sets neither",
		"INFLUX_ORG=o\nmy s3cret":  "auth:2: want a line",
		strings.Repeat("x", 2<<20): "too large",
	} {
		_, err := read(text)
		wantError(t, err, want)
	}
}

func TestCredentialsFromEnv(t *testing.T) {
	for name, value := range map[string]string{"TOKEN": "s3cret\n", "USERNAME": "me", "PASSWORD": "s3cret too", "ORG": "lab"} {
		t.Setenv("INFLUX_"+name, value)
	}
	c := CredentialsFromEnv()
	if c != (Credentials{Token: "s3cret", Username: "me", Password: "s3cret too", Org: "lab"}) {
		t.Errorf("got %v", c)
	}
	text, err := json.Marshal(c)
	if shown := fmt.Sprintf("%s %v %+v %#v %s", text, c, &c, c, c); err != nil || strings.Contains(shown, "s3cret") {
		t.Errorf("%s: %v", shown, err)
	}
}

func FuzzCredentials(f *testing.F) {
	for text := range credentialFiles {
		f.Add(text)
	}
	quotesNothing := regexp.MustCompile(`^f(:\d+: want a line such as INFLUX_TOKEN=…| sets neither INFLUX_TOKEN nor INFLUX_USERNAME)$`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseCredentials("f", text)
		if err != nil && !quotesNothing.MatchString(err.Error()) || !strings.Contains(text, c.Token) || !strings.Contains(text, c.Password) {
			t.Errorf("got the token %q, the password %q and %v", c.Token, c.Password, err)
		}
	})
}
