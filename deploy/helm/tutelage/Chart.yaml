apiVersion: v2
name: tutelage
description: A teaching engine that tells tutoring platforms what a learner should do next
type: application
version: 0.1.0
appVersion: 0.1.0
