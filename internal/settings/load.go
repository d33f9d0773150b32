package settings

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	variablePrefix = "ALLCHECK_"
	// ConfigVariable names the settings file.
	ConfigVariable = variablePrefix + "CONFIG"
	// ConfigFlag does too, and overrides that.
	ConfigFlag = "config"
	// tokenVariable holds a job's secret. It is no setting, since settings are written to reports.
	tokenVariable = variablePrefix + "TOKEN"
)

// Default returns the settings of a user who has given none.
func Default() *Settings {
	s := &Settings{}
	for _, key := range s.keys() {
		if err := s.set(key, given{text: key.Default}); err != nil {
			panic(err)
		}
	}
	return s
}

// Load returns the defaults, overridden by the file, then by the environment, then by flags, which are by key's name.
// The file is the one that [ConfigFlag] or [ConfigVariable] names, or else the nearest ginkgo.yml from the working directory upward.
// A mistake in any of them is an [ErrInvalid] that says where it is. Every error is a [*Refusal].
func Load(flags map[string]string) (*Settings, error) {
	return LoadContext(context.Background(), flags)
}

// LoadContext is [Load], but gives up on the file when ctx ends. Its error then wraps the cause, and is no [ErrInvalid].
func LoadContext(ctx context.Context, flags map[string]string) (*Settings, error) {
	s := Default()
	file, err := s.readFile(ctx, flags[ConfigFlag])
	if err == nil {
		err = s.override(flags)
	}
	if err != nil {
		return nil, refusalOf(err, file, flags)
	}
	return s, nil
}

// override applies the environment and then the flags, and checks the result as a whole.
func (s *Settings) override(flags map[string]string) error {
	if err := s.readEnvironment(); err != nil {
		return err
	}
	for _, key := range s.keys() {
		if err := s.setFromUser(key, "", given{text: flags[key.Name], origin: "--" + key.Flag()}); err != nil {
			return err
		}
	}
	return s.checkSizes()
}

func (s *Settings) readEnvironment() error {
	known := []string{ConfigVariable, tokenVariable}
	for _, key := range s.keys() {
		variable := key.Variable()
		known = append(known, variable)
		if err := s.setFromUser(key, "", given{text: os.Getenv(variable), origin: variable}); err != nil {
			return err
		}
	}
	return refuseMisspeltVariables(known)
}

// refuseMisspeltVariables refuses only near misses: Kubernetes, for one, sets variables named after a service.
func refuseMisspeltVariables(known []string) error {
	const nearMiss = 2 // edits
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || slices.Contains(known, name) {
			continue
		}
		if best, distance := nearest(name, known); distance <= nearMiss {
			return invalid(name, "unknown variable; the nearest is %s", best)
		}
	}
	return nil
}

// setFromUser is [Settings.set], but makes a path absolute, so that it means the same in every process.
// A relative one starts at folder, where "" is the working directory.
func (s *Settings) setFromUser(key Key, folder string, texts ...given) error {
	if shape := key.value.shape; shape == pathShape || shape == pathOrNameShape {
		key.value.normalise = func(text string) (string, error) {
			if shape == pathOrNameShape && !strings.Contains(text, "/") {
				return text, nil
			}
			return absolute(text, folder)
		}
	}
	return s.set(key, texts...)
}

func absolute(path, folder string) (string, error) {
	if inHome, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, inHome), err
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(folder, path))
}
