package settings

// ReadText applies the contents of a settings file, for a fuzzer that should not wait for a disk.
func (s *Settings) ReadText(data []byte) error { return s.readYAML(fileName, tidy(data)) }

// What the package repeats of package fixtures.
const MaxTasks = maxTasks

var Launchers = launchers
