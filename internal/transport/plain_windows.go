package transport

import "net/http"

// newPlainPool has nothing quicker to offer here, where an idle connection cannot be probed.
func newPlainPool(_ string, like *http.Transport) pool { return like }
