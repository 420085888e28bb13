package network

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/words"
)

// A Network is layers that run in order.
type Network struct {
	Name   string
	Layers []Layer
	// Warnings say what the reader of a file skipped or interpreted, and where.
	Warnings []string
}

// Load reads a topology file, or else returns the built-in network of that name.
func Load(fileOrName string) (*Network, error) {
	info, err := os.Stat(fileOrName)
	if n, ok := builtin(fileOrName); ok && (err != nil || info.IsDir()) {
		return n, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		hint := suggest.Hint(fileOrName, Builtins())
		if hint == "" {
			hint = "; those are " + words.List(Builtins(), "and")
		}
		return nil, fmt.Errorf("%s is neither a file nor a built-in network%s", fileOrName, hint)
	}
	f, err := os.Open(fileOrName)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(fileOrName, f)
}

// Layer finds a layer by its name. Of several with one name, NAME#2 is the second.
func (n *Network) Layer(name string) (Layer, error) {
	found := n.layersNamed(name)
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return Layer{}, fmt.Errorf("%s has %d layers named %q; choose one, from %[3]s#1 to %[3]s#%[2]d", n.Name, len(found), name)
	}
	if at := strings.LastIndexByte(name, '#'); at >= 0 {
		found = n.layersNamed(name[:at])
		if nth, err := strconv.Atoi(name[at+1:]); err == nil && nth >= 1 && nth <= len(found) {
			return found[nth-1], nil
		}
	}
	names := make([]string, len(n.Layers))
	for i, l := range n.Layers {
		names[i] = l.Name
	}
	return Layer{}, fmt.Errorf("%s has no layer %q%s", n.Name, name, suggest.Alternatives(name, names))
}

func (n *Network) layersNamed(name string) (found []Layer) {
	for _, l := range n.Layers {
		if l.Name == name {
			found = append(found, l)
		}
	}
	return found
}
