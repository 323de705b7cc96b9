package host

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// stream is a connection over something that has no deadlines: an SSH channel or a command. It is made
// of one net.Pipe each way, so that writing can end while reading goes on.
type stream struct {
	in, out net.Conn
	// source and sink are the pipes' other ends.
	source, sink net.Conn
	// flushed is closed once all that was written has been passed on.
	flushed chan struct{}
	release func()

	mu  sync.Mutex
	err error
}

// newStream makes a stream that calls release when it has been closed.
func newStream(release func()) *stream {
	s := &stream{flushed: make(chan struct{})}
	s.in, s.source = net.Pipe()
	s.out, s.sink = net.Pipe()
	s.release = sync.OnceFunc(func() {
		go func() {
			select {
			case <-s.flushed:
			case <-time.After(5 * time.Second):
			}
			release()
		}()
	})
	return s
}

// end gives the reader err, or io.EOF for nil.
func (s *stream) end(err error) {
	s.mu.Lock()
	s.err = err
	s.mu.Unlock()
	s.source.Close()
}

// flush fails further writes, and says that none is under way.
func (s *stream) flush() {
	s.sink.Close()
	close(s.flushed)
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.in.Read(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, io.EOF) && s.err != nil {
		err = s.err
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) { return s.out.Write(p) }

// CloseWrite ends the other side's input, as Docker's exec and attach need.
func (s *stream) CloseWrite() error { return s.out.Close() }

func (s *stream) Close() error {
	s.in.Close()
	s.out.Close()
	s.release()
	return nil
}

func (s *stream) LocalAddr() net.Addr                { return s.in.LocalAddr() }
func (s *stream) RemoteAddr() net.Addr               { return s.in.RemoteAddr() }
func (s *stream) SetReadDeadline(t time.Time) error  { return s.in.SetReadDeadline(t) }
func (s *stream) SetWriteDeadline(t time.Time) error { return s.out.SetWriteDeadline(t) }

func (s *stream) SetDeadline(t time.Time) error {
	_ = s.SetWriteDeadline(t) // It fails only after writing has ended.
	return s.SetReadDeadline(t)
}
