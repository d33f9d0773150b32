package timing

// Report is the timing of writing the report folder.
type Report struct{}

var report = Report{}
