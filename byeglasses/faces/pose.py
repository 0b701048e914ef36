"""The paper's three pose classes (section 4). Left and right are the image's."""

POSES = ("left-front", "frontal", "right-front")
FRONTAL_DEGREES = 10


def pose_class(yaw: float) -> str:
    return POSES[1 + (yaw > FRONTAL_DEGREES) - (yaw < -FRONTAL_DEGREES)]
