package python

import "example.com/mm/internal/ecosystem"

var idioms = ecosystem.Idioms{}
