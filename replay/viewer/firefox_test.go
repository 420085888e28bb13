package viewer

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/testtool"
)

// A firefox is driven by Marionette, its own protocol: each message is a length, a colon and JSON.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

// startFirefox runs headless Firefox, with no way to look up a host, until the test ends.
func startFirefox(t *testing.T) *firefox {
	t.Helper()
	program, profile := testtool.Find(t, "firefox-esr", "firefox"), t.TempDir()
	writeFile(t, filepath.Join(profile, "user.js"), []byte(`user_pref("marionette.port", 0);
		user_pref("network.dns.disabled", true);`))
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	f := &firefox{t: t}
	t.Cleanup(func() {
		if f.conn != nil {
			defer f.conn.Close()
			f.send("Marionette:Quit", nil) // so that no child still writes to the profile
			defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		} else {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	for start := time.Now(); f.conn == nil; time.Sleep(20 * time.Millisecond) {
		if port, _ := os.ReadFile(filepath.Join(profile, "MarionetteActivePort")); len(port) > 0 {
			f.conn, _ = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		if time.Since(start) > patience {
			t.Fatal("Firefox does not answer")
		}
	}
	f.in = bufio.NewReader(f.conn)
	f.receive() // its greeting
	f.call("WebDriver:NewSession", nil)
	f.call("WebDriver:SetTimeouts", parameters{"script": patience.Milliseconds()})
	return f
}

type parameters map[string]any

func (f *firefox) send(command string, p parameters) {
	if p == nil {
		p = parameters{}
	}
	text, _ := json.Marshal([]any{0, 1, command, p})
	fmt.Fprintf(f.conn, "%d:%s", len(text), text)
}

func (f *firefox) receive() []byte {
	f.t.Helper()
	var length int
	if _, err := fmt.Fscanf(f.in, "%d:", &length); err != nil {
		f.t.Fatal(err)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(f.in, text); err != nil {
		f.t.Fatal(err)
	}
	return text
}

func (f *firefox) call(command string, p parameters) {
	f.t.Helper()
	f.send(command, p)
	var reply [4]json.RawMessage // a type, an id, an error and a result
	if err := json.Unmarshal(f.receive(), &reply); err != nil || string(reply[2]) != "null" {
		f.t.Fatalf("%s %v: %s (%v)", command, p, reply[2], err)
	}
}

func (f *firefox) until(condition string) {
	f.t.Helper()
	f.call("WebDriver:ExecuteScript", parameters{"args": []any{}, "script": `return (async () => {
		while (!(` + condition + `)) await new Promise((resolve) => setTimeout(resolve, 20));
	})()`})
}

func (f *firefox) sees(selector, text string) {
	f.t.Helper()
	f.until(fmt.Sprintf(`document.querySelector(%s).innerText.replace(/\s+/g, " ").includes(%s)`, quote(selector), quote(text)))
}

func (f *firefox) press(keys string) {
	f.t.Helper()
	var actions []parameters
	for _, key := range keys {
		actions = append(actions, parameters{"type": "keyDown", "value": string(key)}, parameters{"type": "keyUp", "value": string(key)})
	}
	f.call("WebDriver:PerformActions", parameters{"actions": []parameters{{"type": "key", "id": "keys", "actions": actions}}})
}

func TestPageInFirefox(t *testing.T) {
	t.Parallel()
	const enter = "\ue007"
	f := startFirefox(t)
	folded := domainflow.Mapping{Array: []int{1, 2}}
	f.call("WebDriver:Navigate", parameters{"url": serve(t, simulate(t, matmul, 0, folded, "c(2,1,2)=19"), Options{Diff: run(t, matmul)})})
	f.sees("#event", "Got 19 in this run Want 13")
	f.sees("#folds", "Fold 1")
	f.press("/A(1,1)" + enter)
	f.sees("#journey", "Journey of A(1,1)")
	for _, canvas := range []string{"#array", "#chart"} {
		f.until(fmt.Sprintf(`((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.filter(Boolean).length > 10000)(document.querySelector(%q))`, canvas))
	}

	f.call("WebDriver:Navigate", parameters{"url": saved(t, requests(t), HTMLOptions{})})
	f.sees("#waterfall", "l1 7 40 l2 100 36 dram 101 20")
}
