package web

import (
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// pipes listens on connections that hold nothing, so that a reader who stops is felt at once.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestASlowReaderIsServedAndAStuckOneDropped(t *testing.T) {
	const size, step = 4 << 20, 16 << 10
	for wanted, served := range map[int64]bool{size: true, size / 2: false} {
		synctest.Test(t, func(t *testing.T) {
			listener, written := make(pipes, 1), make(chan error, 1)
			server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, err := newImpatient(w).Write(make([]byte, size))
				written <- err
			})}
			go func() { _ = server.Serve(listener) }()
			defer func() { _ = server.Close() }()
			client, conn := net.Pipe()
			listener <- conn
			_, _ = io.WriteString(client, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
			for range wanted / step {
				time.Sleep(time.Second)
				_, _ = io.CopyN(io.Discard, client, step)
			}
			if served {
				go func() { _, _ = io.Copy(io.Discard, client) }()
			}
			select {
			case err := <-written:
				if (err == nil) != served {
					t.Errorf("after %d of %d bytes were read, the write gave %v", wanted, size, err)
				}
			case <-time.After(2 * writeTime):
				t.Error("the server still waits for its reader")
			}
		})
	}
}
