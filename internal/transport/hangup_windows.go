package transport

import "os"

// HungUp is always false here: on Windows only a write finds that the reader has gone.
func HungUp(*os.File) bool { return false }
