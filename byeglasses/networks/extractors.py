from byeglasses.networks.dlib_resnet import DlibResNet

Extractor = DlibResNet
