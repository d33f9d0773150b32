package bridge

import (
	"encoding/binary"
	"encoding/hex"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// listeningAddresses returns the address of each TCP socket on which the process listens. It skips the test where there is no /proc.
func listeningAddresses(t *testing.T, pid string) []net.IP {
	t.Helper()
	descriptors, _ := filepath.Glob(filepath.Join("/proc", pid, "fd", "*"))
	if descriptors == nil {
		t.Skip("needs Linux's /proc")
	}
	isOwn := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed
		isOwn[target] = true
	}
	const localColumn, stateColumn, inodeColumn, listening = 1, 3, 9, "0A"
	var addresses []net.IP
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(filepath.Join("/proc", pid, "net", table)) // a kernel may lack IPv6
		for line := range strings.Lines(string(text)) {
			columns := strings.Fields(line)
			if columns[stateColumn] == listening && isOwn["socket:["+columns[inodeColumn]+"]"] {
				addresses = append(addresses, addressInProc(t, columns[localColumn]))
			}
		}
	}
	return addresses
}

// addressInProc reads ADDRESS:PORT, whose address is in hexadecimal words of 32 bits in the host's byte order.
func addressInProc(t *testing.T, column string) net.IP {
	digits, _, _ := strings.Cut(column, ":")
	words, err := hex.DecodeString(digits)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var address net.IP
	for word := range slices.Chunk(words, 4) {
		address = binary.NativeEndian.AppendUint32(address, binary.BigEndian.Uint32(word))
	}
	return address
}

func TestAListenerIsFoundWithItsAddress(t *testing.T) {
	g := NewWithT(t)
	other := net.IPv4(127, 0, 0, 2)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: other})
	if err != nil {
		t.Skip("needs a second loopback address: ", err)
	}
	pid := strconv.Itoa(os.Getpid())
	g.Expect(listeningAddresses(t, pid)).To(ContainElement(Satisfy(other.Equal)))
	g.Expect(listener.Close()).To(Succeed())
	g.Expect(listeningAddresses(t, pid)).NotTo(ContainElement(Satisfy(other.Equal)))
}
