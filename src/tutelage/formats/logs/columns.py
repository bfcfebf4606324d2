"""Which column of a plain table plays which role."""

USUAL_NAMES = {
    "learner": "learner_id learner user_id user student_id student anon_student_id pupil_id pupil",
    "item": "item_id item problem_id problem question_id question exercise_id exercise",
    "skill": "skill_id skill_ids skill skills skill_name kc_id kc kc_default",
    "score": "correct is_correct score outcome result",
    "max_score": "max_score max_points max_marks points_possible out_of",
    "time": "timestamp datetime time start_time answered_at created_at",
    "date": "date",
    "event": "event_id order_id",
    "order": "order_id order",
    "attempt": "attempt attempt_number",
    "hints": "hints",
    "duration": "duration duration_seconds",
    "class": "class_id",
    "resource": "",
    "type": "",
}

# What a column's name may hold if it plays a role, though that is too unsure to act on.
HINTS = {
    "time": "time(?!spent|taken|zone)|date(?!ofbirth)|submitted|completed|finished|started|^ts$",
    "skill": "skill|topic|concept|objective|standard",
    "class": "^class|^group|^cohort|^section",
}
