package redact

import (
	"bytes"
	"io"
)

// Writer redacts a stream. It holds back the last line until that ends, and a private key until its closing fence.
type Writer struct {
	to   io.Writer
	held []byte
}

// NewWriter returns a Writer, which must be closed.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

func (w *Writer) Write(data []byte) (int, error) {
	// longestKey is more than any key takes, and mostHeld bounds the memory that one endless line can.
	const longestKey, mostHeld = 32 << 10, 1 << 20
	w.held = append(w.held, data...)
	end := bytes.LastIndexByte(w.held, '\n') + 1
	if len(w.held)-end > mostHeld {
		end = len(w.held) - longestKey
		end = max(end-longestKey, bytes.LastIndexAny(w.held[:end], ",;")+1)
	}
	begin := bytes.LastIndex(w.held[:end], []byte(dashes+"BEGIN "))
	if begin >= 0 && end-begin < longestKey && !bytes.Contains(w.held[begin:end], []byte(dashes+"END ")) {
		end = max(begin-longestKey, bytes.LastIndexByte(w.held[:begin], '\n')+1)
	}
	return len(data), w.pass(end)
}

// Close writes what was held back.
func (w *Writer) Close() error { return w.pass(len(w.held)) }

func (w *Writer) pass(end int) error {
	if end == 0 {
		return nil
	}
	_, err := io.WriteString(w.to, Text(string(w.held[:end])))
	w.held = append(w.held[:0], w.held[end:]...)
	return err
}
