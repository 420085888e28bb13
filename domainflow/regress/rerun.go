package regress

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/tensorpath"
	"github.com/systole/systole/trace"
)

// errNoRecipe says that a baseline belongs to another simulator, which has to check it itself.
var errNoRecipe = errors.New("it does not say how to rerun a program")

// A rerun is a recipe as a baseline holds it, with paths that are relative to
// the baseline's folder and have forward slashes.
type rerun struct {
	Kernel      string                 `json:"kernel,omitempty"`
	File        string                 `json:"file,omitempty"`
	Params      map[string]float64     `json:"params,omitempty"`
	ExactParams map[string]trace.Value `json:"exact_params,omitempty"`
	Inputs      map[string]string      `json:"inputs,omitempty"`
	Random      bool                   `json:"random,omitempty"`
	Seed        uint64                 `json:"seed"`
	domainflow.Mapping
	Faults          []domainflow.Fault `json:"faults,omitempty"`
	StopOnNonFinite bool               `json:"stop_on_non_finite,omitempty"`

	dir string
}

// rerunAt returns the recipe for a baseline at path.
func (r Recipe) rerunAt(path string) (*rerun, error) {
	s := &rerun{
		Params: r.Params, ExactParams: r.ExactParams, Inputs: map[string]string{}, Random: r.Random, Seed: r.Seed,
		Mapping: r.Mapping, Faults: r.Faults, StopOnNonFinite: r.StopOnNonFinite, dir: folderOf(path),
	}
	info, err := os.Stat(r.Program)
	if _, isKernel := kernel(r.Program); isKernel && (err != nil || info.IsDir()) {
		s.Kernel = r.Program
	} else {
		s.File, err = s.relative(r.Program)
		if err != nil {
			return nil, err
		}
	}
	for name, file := range r.Inputs {
		input := tensorpath.Parse(file)
		input.File, err = s.relative(input.File)
		if err != nil {
			return nil, err
		}
		s.Inputs[name] = input.String()
	}
	return s, nil
}

// recipe is the inverse of [Recipe.rerunAt].
func (s *rerun) recipe() Recipe {
	r := Recipe{
		Program: s.Kernel, Params: s.Params, ExactParams: s.ExactParams, Inputs: map[string]string{}, Random: s.Random, Seed: s.Seed,
		Mapping: s.Mapping, Faults: s.Faults, StopOnNonFinite: s.StopOnNonFinite,
	}
	if s.File != "" {
		r.Program = s.resolve(s.File)
	}
	for name, file := range s.Inputs {
		input := tensorpath.Parse(file)
		input.File = s.resolve(input.File)
		r.Inputs[name] = input.String()
	}
	return r
}

func kernel(name string) (domainflow.Kernel, bool) {
	kernels := domainflow.Kernels()
	if i := slices.IndexFunc(kernels, func(k domainflow.Kernel) bool { return k.Name == name }); i >= 0 {
		return kernels[i], true
	}
	return domainflow.Kernel{}, false
}

// folderOf returns the folder that a file is really in, so that ".." means the
// same by whatever link it is reached.
func folderOf(path string) string { return filepath.Dir(withoutLinks(path)) }

// withoutLinks resolves as much of a path as exists.
func withoutLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(withoutLinks(dir), filepath.Base(path))
	}
	return path
}

func (s *rerun) relative(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file, so a baseline could not read it again", path)
	}
	// The working directory may itself be behind a link.
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	absolute := func(dir string) string {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(withoutLinks(cwd), dir)
		}
		return withoutLinks(dir)
	}
	path = filepath.Join(absolute(filepath.Dir(path)), filepath.Base(path))
	if relative, err := filepath.Rel(absolute(s.dir), path); err == nil {
		path = relative // unless it is on another drive
	}
	return filepath.ToSlash(path), nil
}

// resolve is the inverse of relative.
func (s *rerun) resolve(path string) string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

// parseRerun reads the recipe of the baseline at path. It refuses an unknown key,
// since to ignore one would be to check some other run.
func parseRerun(path string, text json.RawMessage) (*rerun, error) {
	var keys map[string]json.RawMessage
	if json.Unmarshal(text, &keys) != nil || keys["kernel"] == nil && keys["file"] == nil {
		return nil, errNoRecipe
	}
	s := &rerun{dir: folderOf(path)}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(s); err != nil {
		return nil, fmt.Errorf(`"rerun" is mistyped, or needs a newer version of systole: %w`, err)
	}
	if (s.Kernel == "") == (s.File == "") {
		return nil, errors.New(`"rerun" must name either a kernel or a file`)
	}
	return s, nil
}
