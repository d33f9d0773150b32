package rawio_test

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/mock/internal/rawio"
)

func TestMappingsOfAFileShareAllItsBytes(t *testing.T) {
	g := NewWithT(t)
	for _, size := range []int{5000, 2<<20 + 5000, rawio.EagerUpTo + 1} {
		file, err := rawio.NewSharedFile(size)
		g.Expect(err).NotTo(HaveOccurred())
		writer, err := rawio.Map(int(file.Fd()), size)
		g.Expect(err).NotTo(HaveOccurred())
		reader, err := rawio.Map(int(file.Fd()), size)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(file.Close()).To(Succeed())

		g.Expect(bytes.Count(reader[:5000], []byte{0})).To(Equal(5000))
		writer[0] = 1
		writer[size-1] = 2
		rawio.Unmap(writer)
		g.Expect([]byte{reader[0], reader[size-1]}).To(Equal([]byte{1, 2}), "of %d bytes", size)
		rawio.Unmap(reader)
	}
}
