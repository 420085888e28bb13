package trace

import (
	"bytes"
	"sync"
)

// Memory is a sink that keeps a trace in memory, for tests. The zero Memory is
// empty. It may be read while a recorder writes to it.
type Memory struct {
	mu   sync.Mutex
	data []byte
}

// Write appends p. It never fails.
func (m *Memory) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.data = append(m.data, p...)
	return len(p), nil
}

// Bytes returns the trace so far. The caller must not change it.
func (m *Memory) Bytes() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.data[:len(m.data):len(m.data)]
}

// Reader opens the trace so far.
func (m *Memory) Reader() (*Reader, error) {
	data := m.Bytes()
	return NewReader(bytes.NewReader(data), int64(len(data)))
}
