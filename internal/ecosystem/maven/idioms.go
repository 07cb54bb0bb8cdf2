package maven

import "example.com/mm/internal/ecosystem"

var idioms = ecosystem.Idioms{}
