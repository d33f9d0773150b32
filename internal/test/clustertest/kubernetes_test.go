//go:build linux

package clustertest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// startAPIServer returns kubectl, for the server on that host, and the file of the server's certificates.
func startAPIServer(t *testing.T, h *host) (kubectl func(args ...string) testenv.Result, certificates string) {
	g := NewWithT(t)
	dir := t.TempDir()
	bin := testenv.Component(t, "kubernetes/bin")
	in := strings.NewReplacer("DIR", dir, "BIN", bin, "ADDRESS", h.address).Replace
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	g.Expect(err).NotTo(HaveOccurred())
	encodedKey := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	g.Expect(os.WriteFile(in("DIR/key"), encodedKey, 0o600)).To(Succeed())
	g.Expect(os.WriteFile(in("DIR/users"), []byte("test,admin,1,system:masters\n"), 0o600)).To(Succeed())
	h.start(t, nil, strings.Fields(in("BIN/etcd --data-dir DIR/etcd --unsafe-no-fsync"))...)
	h.start(t, nil, strings.Fields(in("BIN/kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir DIR --token-auth-file DIR/users "+
		"--authorization-mode RBAC --bind-address 127.0.0.1 --advertise-address ADDRESS --service-cluster-ip-range 10.78.0.0/24 "+
		"--service-account-issuer test --service-account-key-file DIR/key --service-account-signing-key-file DIR/key"))...)
	kubectl = func(args ...string) testenv.Result {
		command := strings.Fields(in("BIN/kubectl --server https://127.0.0.1:6443 --token test --insecure-skip-tls-verify --cache-dir DIR/cache"))
		return h.run(t, []string{"KUBECONFIG=" + os.DevNull}, append(command, args...)...)
	}
	g.Eventually(kubectl, "3m", "500ms").WithArguments("get", "namespace", "default").Should(ends(0))
	return kubectl, in("DIR/apiserver.crt")
}

// job is what the test reads of the Job that the server holds.
type job struct {
	Spec struct {
		Completions, Parallelism int
		CompletionMode           string
		Template                 struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				Subdomain          string
				Containers         []container
				InitContainers     []container
				ServiceAccountName string
				Volumes            []struct {
					Name     string
					EmptyDir struct{ Medium string }
				}
			}
		}
	}
}

type container struct {
	Command, Args   []string
	Env             []variable
	Resources       struct{ Limits map[string]string }
	SecurityContext struct {
		RunAsUser    *int
		Capabilities struct{ Add []string }
	}
	VolumeMounts []struct{ Name, MountPath string }
}

type variable struct {
	Name, Value string
	ValueFrom   struct {
		SecretKeyRef struct{ Name string }
		FieldRef     struct{ FieldPath string }
	}
}

// resolve does a kubelet's part.
func (v variable) resolve(j job, node string) string {
	label, isLabel := strings.CutPrefix(v.ValueFrom.FieldRef.FieldPath, "metadata.labels")
	switch {
	case isLabel:
		return j.Spec.Template.Metadata.Labels[strings.Trim(label, "[']")]
	case v.ValueFrom.FieldRef.FieldPath == "spec.nodeName":
		return node
	case v.ValueFrom.SecretKeyRef.Name != "":
		return strings.TrimPrefix(token, "ALLCHECK_TOKEN=")
	default:
		return v.Value
	}
}

// expectWhatNCCLNeeds checks that a pod gets its node's GPUs and RDMA devices, locked memory and shared memory.
func expectWhatNCCLNeeds(g Gomega, j job) {
	pod := j.Spec.Template.Spec
	c := pod.Containers[0]
	g.Expect(c.Resources.Limits).To(And(HaveKey("nvidia.com/gpu"), HaveKeyWithValue(HavePrefix("rdma/"), "1")))
	g.Expect(c.Env).To(ContainElement(variable{Name: "ALLCHECK_EXPECT_GPUS", Value: c.Resources.Limits["nvidia.com/gpu"]}))
	g.Expect(c.SecurityContext.Capabilities.Add).To(ConsistOf("IPC_LOCK", "SYS_NICE"))
	g.Expect(c.SecurityContext.RunAsUser).To(HaveValue(BeZero()))
	var mount struct{ Name, MountPath string }
	g.Expect(c.VolumeMounts).To(ContainElement(HaveField("MountPath", "/dev/shm"), &mount))
	g.Expect(pod.Volumes).To(ContainElement(And(HaveField("Name", mount.Name), HaveField("EmptyDir.Medium", "Memory"))))
}

func TestTheManifestIsAcceptedAndItsEnvironmentFormsOneJob(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	hosts := newHosts(t, 4)
	out := t.TempDir()
	kubectl, certificates := startAPIServer(t, hosts[0])
	manifest := filepath.Join(testenv.Root(), "examples/cluster/job.yaml")
	text, err := os.ReadFile(manifest)
	g.Expect(err).NotTo(HaveOccurred())
	broken := filepath.Join(t.TempDir(), "broken.yaml")
	g.Expect(os.WriteFile(broken, []byte(strings.Replace(string(text), "completions: 4", "completion: 4", 1)), 0o600)).To(Succeed())
	g.Expect(kubectl("apply", "--dry-run=server", "-f", broken)).To(ends(1, `unknown field "spec.completion"`))
	g.Expect(kubectl("apply", "--warnings-as-errors", "-f", manifest)).To(ends(0, `service/allcheck created`, `job.batch/allcheck created`))

	var j job
	g.Expect(json.Unmarshal([]byte(kubectl("get", "job", "allcheck", "-o", "json").Output), &j)).To(Succeed())
	g.Expect(j.Spec).To(And(HaveField("CompletionMode", "Indexed"), HaveField("Completions", len(hosts)), HaveField("Parallelism", len(hosts))))
	expectWhatNCCLNeeds(g, j)

	// What the manifest says of Pod Security is so.
	g.Expect(kubectl("create", "namespace", "strict")).To(ends(0))
	g.Expect(kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/warn=baseline")).To(ends(0))
	g.Eventually(kubectl, "30s", "200ms").WithArguments("apply", "--namespace", "strict", "--dry-run=server", "-f", manifest).
		Should(ends(0, `would violate PodSecurity "baseline.*"IPC_LOCK", "SYS_NICE".*hostPath`))

	// In place of the cluster's DNS, the first pod has the name that Kubernetes would give it.
	names := filepath.Join(t.TempDir(), "hosts")
	g.Expect(os.WriteFile(names, fmt.Appendf(nil, "%s allcheck-0.%s\n", hosts[0].address, j.Spec.Template.Spec.Subdomain), 0o644)).To(Succeed())
	container := j.Spec.Template.Spec.Containers[0]
	nodes := nodeReader{host: hosts[0], kubectl: kubectl, certificates: certificates, job: j}
	nodeMount := t.TempDir()
	var pods []*process
	for index, h := range hosts {
		env := []string{fmt.Sprint("JOB_COMPLETION_INDEX=", index)}
		for _, v := range container.Env {
			value := v.resolve(j, "gpu-"+h.name)
			g.Expect(value).NotTo(BeEmpty(), v.Name)
			env = append(env, v.Name+"="+value)
		}
		env = append(env, "ALLCHECK_KUBERNETES_NODE="+nodeMount+"/node.json")
		nodeVolume := nodes.read(t, "gpu-"+h.name, fmt.Sprint("leaf", index/2))
		const mounts = `mount --bind "$0" /etc/hosts && mount --bind "$1" "$2" && shift 2 && exec "$@"`
		command := append([]string{"unshare", "--mount", "sh", "-c", mounts, names, nodeVolume, nodeMount, allcheck(t)}, container.Args...)
		command = append(command, "--report-dir", out, "--backends=mock", "--expect-gpus=0", "--bench-groups=switch", "--focus=ops: |each host, rail")
		pods = append(pods, h.start(t, env, command...))
	}
	for _, pod := range pods {
		g.Expect(pod.wait()).To(ends(0))
	}
	g.Expect(reportIn(t, out)).To(passesOn(4, "gpu-node1", "gpu-node2", "gpu-node3", "gpu-node4"))
	g.Expect(reportIn(t, out).Groups).To(HaveExactElements(isSwitch("leaf0", "gpu-node[1-2]"), isSwitch("leaf1", "gpu-node[3-4]")))
}
