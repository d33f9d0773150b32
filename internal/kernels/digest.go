package kernels

// Digest tells one content of a region from another. It is the sum of the region's little-endian 32-bit words,
// each times a random odd weight that its index gives. So the digests of a region's parts add up to that of the
// whole, however it is cut and wherever it lies in memory, and a change to one word always shows.
type Digest uint64

// DigestOf returns the digest of the part of a region that starts so many bytes into it.
func DigestOf(part []byte, offset int) Digest {
	var sum Digest
	for ; len(part) > 0 && offset%4 != 0; part = part[1:] {
		sum += weighted(uint32(part[0])<<(8*(offset%4)), uint32(offset/4))
		offset++
	}
	index := uint32(offset / 4)
	for ; len(part) >= 16; part = part[16:] { // four words at a time, for speed alone
		sum += weighted(le.Uint32(part), index) + weighted(le.Uint32(part[4:]), index+1)
		sum += weighted(le.Uint32(part[8:]), index+2) + weighted(le.Uint32(part[12:]), index+3)
		index += 4
	}
	for ; len(part) >= 4; part = part[4:] {
		sum += weighted(le.Uint32(part), index)
		index++
	}
	var last [4]byte
	copy(last[:], part)
	return sum + weighted(le.Uint32(last[:]), index)
}

func weighted(word, index uint32) Digest {
	t := (index + 1) * 0x9e3779b1
	return Digest(word) * Digest((t^t>>15)*(t|1)|1)
}

// Checksum returns 32 bits that depend on all of the digest.
func (d Digest) Checksum() uint32 { return uint32((d ^ d>>32) * 0x9e3779b97f4a7c15 >> 32) }
