"""The teachers of vocabulary courses: sessions, lessons and reviews."""
