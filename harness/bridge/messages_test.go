package bridge

import (
	"encoding/json"
	"maps"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// describeMessages follows the source of allcheck_messages, and prints what that defines.
const describeMessages = `
import json, typing
classes = {name: value for name, value in list(globals().items()) if isinstance(value, type) and issubclass(value, dict)}
print(json.dumps({
    "fields": {name: sorted(value.__annotations__) for name, value in classes.items()},
    "ops": {value.__name__: typing.get_args(typing.get_type_hints(value)["op"])[0] for value in typing.get_args(Request)},
    "kinds": typing.get_args(ErrorKind),
}))
`

// pythonName is that of the TypedDict for a Go type.
func pythonName(message reflect.Type) string {
	return strings.ToUpper(message.Name()[:1]) + message.Name()[1:]
}

func jsonFields(message reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(message) {
		if !field.Anonymous {
			names = append(names, field.Tag.Get("json"))
		}
	}
	slices.Sort(names)
	return names
}

func TestGoAndPythonHaveTheSameMessages(t *testing.T) {
	g := NewWithT(t)
	output, err := exec.Command(testenv.Python(t, "json"), "-c", source("allcheck_messages")+describeMessages).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
	var python struct {
		Fields map[string][]string
		Ops    map[string]string
		Kinds  []string
	}
	g.Expect(json.Unmarshal(output, &python)).To(Succeed())

	fields := map[string][]string{}
	ops := map[string]string{}
	for _, message := range []any{
		&openRequest{}, &allocRequest{}, &freeRequest{}, &writeRequest{}, &readRequest{},
		&newStreamRequest{}, &syncRequest{}, &destroyStreamRequest{}, &enqueueRequest{},
		&connectRequest{}, &splitRequest{}, &destroyRequest{}, &abortRequest{},
		&window{}, &callMessage{}, &description{}, &created{}, &joined{},
		&failure{}, &reply{}, &question{}, &answer{}, &fromHelper{},
	} {
		goType := reflect.TypeOf(message).Elem()
		fields[pythonName(goType)] = jsonFields(goType)
		if r, isRequest := message.(request); isRequest {
			ops[pythonName(goType)] = r.op()
		}
	}
	g.Expect(python.Fields).To(Equal(fields))
	g.Expect(python.Ops).To(Equal(ops))
	g.Expect(python.Kinds).To(ConsistOf(append(slices.Collect(maps.Keys(errorKinds)), "")))
}
