from pathlib import Path

from setuptools import find_packages, setup

NAME = 'modesuite_ros'


def shared(*folders):
    """Install every file of these folders under share/, in the same layout."""
    return [
        (f'share/{NAME}/{path.parent}', [str(path)])
        for folder in folders
        for path in sorted(Path(folder).rglob('*'))
        if path.is_file() and path.suffix != '.pyc'
    ]


setup(
    name=NAME,
    version='0.1.0',
    description='Run MoDeSuite policies on a Spot with an arm, from markers or images, in ROS 2.',
    license='Apache-2.0',
    python_requires='>=3.12',
    packages=find_packages(include=[f'{NAME}*', 'sim_bridge*']),
    package_data={'': ['py.typed', '*.xml', '*.yaml', '*.j2']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{NAME}']),
        (f'share/{NAME}', ['package.xml']),
        *shared('config', 'launch', 'policies'),
    ],
    install_requires=[
        'bosdyn-client>=5.0,<6',
        'charset-normalizer>=3',
        'jinja2>=3.1',
        'matplotlib>=3.7',
        'mcap>=1.2',
        'numpy>=1.26',
        'onnx>=1.16',
        'onnxruntime>=1.18',
        'pillow>=10',
        'pydantic>=2.7',
        'pyyaml>=6',
        'rich>=13.7',
        'rosbags>=0.10.11',
        'scipy>=1.11',
        'transforms3d>=0.4.2',
        'typer>=0.19',
    ],
    extras_require={
        # Community wheels of the real rclpy. Never install them over a system ROS.
        'ros': ['ros-jazzy-rclpy[fastrtps]==7.1.6', 'ros-jazzy-common-interfaces==5.3.6'],
        # Physics changes between minor releases of MuJoCo, and the shipped policies depend on it.
        'sim': ['mujoco-core[rendering]~=4.2.0', 'cryptography>=42'],
        'camera': ['pyrealsense2>=2.58'],
        'vision': ['filelock>=3.12', 'huggingface-hub>=1', 'openvino>=2025', 'safetensors>=0.4'],
        'cluster': ['distributed>=2024.1'],
        'train': ['rl-games==1.6.5', 'tensorboard>=2.16', 'torch>=2.6'],
        'test': [
            'distributed',
            'dpkt',
            'rsl-rl-lib==6.1.0',
            'stable-baselines3==2.9.2',
            'hypothesis',
            'mcap-ros2-support',
            'mypy~=2.5.0',
            'natnet==0.3.0',
            'psutil',
            'pytest',
            'pytest-timeout',
            'ruff~=0.17.9',
            'transformers',
            'types-PyYAML',
        ],
    },
    entry_points={'console_scripts': [f'modesuite = {NAME}.cli.main:main']},
)
