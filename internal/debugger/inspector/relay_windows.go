package inspector

import "os"

// A relay passes a pipe's content on.
type relay struct{ done chan struct{} }

func startRelay(pipe *os.File, output func(string)) *relay {
	r := &relay{done: make(chan struct{})}
	go func() {
		defer close(r.done)
		buffer := make([]byte, 64<<10)
		for {
			n, err := pipe.Read(buffer)
			if err != nil {
				return
			}
			output(string(buffer[:n]))
		}
	}()
	return r
}

// flush can do nothing here: a pipe cannot be read without waiting.
func (*relay) flush() {}
