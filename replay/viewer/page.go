package viewer

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

//go:embed web
var web embed.FS

func asset(name string) string {
	text, err := web.ReadFile("web/" + name)
	if err != nil {
		panic(err) // the page names a file that was not embedded
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n") // as the browser does before it hashes
}

// page returns the whole viewer as one document, and the policy that it obeys:
// only its own script and style, and no requests except to its server. With a
// bundle of data it has no server.
func page(bundle string) (html, policy string) {
	style, script := asset("style.css"), link("main.js")
	connect := "'self'"
	if bundle != "" {
		connect = "'none'"
	}
	policy = fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hashSource(script), hashSource(style), connect)
	slots := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{bundle}}", bundle)
	return slots.Replace(asset("index.html")), policy
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// link joins a module and all that it imports into one script, since a page
// opened from a file cannot import. Each keeps a scope of its own. Modules use
// only named imports on one line and exported declarations, and form no cycle.
func link(entry string) string {
	imports := regexp.MustCompile(`(?m)^import (\{.*\}) from "\./(.*)";$`)
	exports := regexp.MustCompile(`(?m)^export ((?:async function|function|class|const) (\w+))`)
	var script strings.Builder
	script.WriteString("const modules = {};\n")
	linked := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if linked[name] {
			return
		}
		linked[name] = true
		source := asset(name)
		for _, m := range imports.FindAllStringSubmatch(source, -1) {
			add(m[2])
		}
		var names []string
		for _, m := range exports.FindAllStringSubmatch(source, -1) {
			names = append(names, m[2])
		}
		source = exports.ReplaceAllString(imports.ReplaceAllString(source, `const $1 = modules["$2"];`), "$1")
		fmt.Fprintf(&script, "modules[%q] = (() => {\n%sreturn { %s };\n})();\n", name, source, strings.Join(names, ", "))
	}
	add(entry)
	return script.String()
}
