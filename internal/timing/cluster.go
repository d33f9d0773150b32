package timing

// Cluster is the timing of the connections between the tasks of a launched job.
type Cluster struct{}

var cluster = Cluster{}
