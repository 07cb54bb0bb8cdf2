package safetext

import "slices"

// Forget undoes Add, for a secret of one line that has expired.
func (r *Redactor) Forget(secret string) {
	forms := encodings(secret)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forms = slices.DeleteFunc(r.forms, func(form string) bool { return slices.Contains(forms, form) })
}
