package wire

import "encoding/binary"

const wordSize = 8

// op numbers the kinds of request, in the order of their declaration.
type op int

// integer is any type that travels as one word.
type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// AppendRequest appends the request's frame to data. It allocates only if data lacks the room.
func AppendRequest(data []byte, envelope Envelope) []byte {
	start := len(data)
	data = appendWord(data, 0) // the size, once it is known
	data = appendWord(data, envelope.Request.op())
	data = appendWord(data, envelope.Thread)
	data = appendText(data, envelope.Site)
	data = envelope.Request.appendFields(data)
	setSize(data[start:])
	return data
}

// AppendReply appends the reply's frame to data. For a success, it allocates only if data lacks the room.
func AppendReply(data []byte, reply Reply) []byte {
	message := ""
	if reply.Err != nil {
		message = reply.Err.Error()
	}
	start := len(data)
	data = appendWord(data, 0) // the size, once it is known
	data = appendWord(data, StatusOf(reply.Err))
	data = reply.Result.appendFields(data)
	data = appendText(data, message)
	setSize(data[start:])
	return data
}

// setSize fills in the first word of a whole frame.
func setSize(frame []byte) {
	binary.LittleEndian.PutUint64(frame, uint64(len(frame)-wordSize))
}

func appendWord[T integer](frame []byte, value T) []byte {
	return binary.LittleEndian.AppendUint64(frame, uint64(value))
}

func appendBool(frame []byte, value bool) []byte {
	if value {
		return appendWord(frame, 1)
	}
	return appendWord(frame, 0)
}

// appendText cuts the text to [MaxText].
func appendText(frame []byte, text string) []byte {
	text = text[:min(len(text), MaxText)]
	frame = appendWord(frame, len(text))
	return append(frame, text...)
}
