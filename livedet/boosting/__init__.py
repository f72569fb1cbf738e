"""Kernel PCA with boosting.

The sections, equations and tables that this package cites are those of Ali and Shah, "An Integrated
Approach for Generic Object Detection Using Kernel PCA and Boosting".
"""
