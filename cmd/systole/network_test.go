package main

import (
	"os"
	"strings"
	"testing"
)

func TestNetworksPage(t *testing.T) {
	page := readPage(t, moduleRoot+"/docs/networks.md")
	chart := readPage(t, moduleRoot+"/docs/images/network.svg")
	t.Chdir(t.TempDir())
	actOut(t, page)
	if readPage(t, "network.svg") != chart {
		t.Error("docs/images/network.svg is not what the page's command draws")
	}

	if err := os.WriteFile("net.csv", []byte(fenced(page, "csv")[0]), 0o666); err != nil {
		t.Fatal(err)
	}
	const products = "479,232" // 32·32·27·16 + 16·16·9·16
	if got := requireExit(t, exitDone, "network", "net.csv"); !strings.Contains(got, products) {
		t.Errorf("the page's topology does not have %s products:\n%s", products, got)
	}
}
