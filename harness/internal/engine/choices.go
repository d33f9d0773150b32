package engine

import (
	"github.com/allcheck/allcheck/internal/verdict"
)

// newChoices returns what the library has logged of its choices. The algorithms are those used since the last call.
func (w *Worker) newChoices() verdict.Choices {
	read := w.device.Extras().Choices
	if read == nil {
		return verdict.Choices{}
	}
	logged := read()
	found := verdict.Choices{Releases: []string{logged.Release}, Networks: []string{logged.Network}, Transports: logged.Transports}
	for algorithm, calls := range logged.Algorithms {
		if calls > w.algorithmCalls[algorithm] {
			found.Algorithms = append(found.Algorithms, algorithm)
		}
	}
	w.algorithmCalls = logged.Algorithms
	return verdict.Choices{}.With(found)
}
