package policy

// HostOf returns the host of a URL as host_in reads it, unless that is undecidable.
func HostOf(url string) (host string, ok bool) {
	host, err := hostOf(url)
	return host, err == nil
}

// Segments splits an absolute path as within does, unless that is undecidable.
func Segments(path string) (segments []string, ok bool) {
	loc, err := locate(path)
	return loc.segments, err == nil
}
