.PHONY: test-codec

test-codec: configure kafka-jars ## Check the codec and record batches against Kafka's Java code
	@ninja -C build codec_driver
	javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path,-classfile -Werror -proc:none -encoding UTF-8 -cp 'build/kafka/lib/*' \
		-d build/codec-test tests/codec/*.java
	java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp 'build/codec-test:build/kafka/lib/*' \
		CodecTest build/codec_driver
